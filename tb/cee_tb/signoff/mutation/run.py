"""Judges every block's mutants: first by its bench, and then, those that are left, by the solver."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from cee_model.support.progress import Progress
from cee_tb.signoff.mutation import cache, mutants, trial
from cee_tb.signoff.mutation.blocks import Block, discover
from cee_tb.signoff.mutation.equivalence import Proof, Solver
from cee_tb.signoff.mutation.mutants import Netlist
from cee_tb.signoff.mutation.report import BlockReport, Report, Survivor
from cee_tb.signoff.mutation.trial import Trial
from cee_tb.toolchain import process


def run_all(benches: Path, folder: Path, jobs: int, names: Sequence[str] | None = None, seed: int = 1) -> Report:
    """`benches` is a checkout's tb/. Writes `folder`/mutation.json, and each block's logs in `folder`/mutation/."""
    (folder / "mutation.json").unlink(missing_ok=True)
    found, reports = discover(benches, names), []
    pool = ProcessPoolExecutor(jobs, initializer=process.end_with_parent)
    with pool, Progress("mutating blocks", len(found)) as progress:
        for block_report in pool.map(partial(judge, folder=folder.absolute() / "mutation", seed=seed), found):
            reports.append(block_report)
            progress.tick(len(reports))
    report = Report(seed=seed, blocks=reports)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "mutation.json").write_text(report.model_dump_json(indent=2))
    return report


def judge(block: Block, folder: Path, seed: int) -> BlockReport:
    shutil.rmtree(folder / block.name, ignore_errors=True)
    (folder / block.name).mkdir(parents=True)
    netlist = mutants.build(block, folder / block.name, seed)
    trials = _trials(netlist)
    alive = [mutant for mutant in netlist.mutants if trials[mutant.number] != Trial.KILLED]
    proofs = _proofs(netlist, [mutant.number for mutant in alive])
    survivors = [
        Survivor(
            file=mutant.file,
            line=mutant.line,
            description=f"mutant {mutant.number}: {mutant.description}",
            reason=f"{trials[mutant.number]}, and {proofs[mutant.number]}",
        )
        for mutant in alive
        if proofs[mutant.number] != Proof.EQUIVALENT
    ]
    return BlockReport(
        name=block.name,
        folder=block.bench.parent.name,
        sampled=len(netlist.mutants),
        killed=len(netlist.mutants) - len(alive),
        equivalent=len(alive) - len(survivors),
        survivors=survivors,
    )


def _trials(netlist: Netlist) -> dict[int, str]:
    verdicts = cache.trials(netlist)
    # A simulation that broke says nothing about its mutant, so it is tried again.
    due = [m.number for m in netlist.mutants if verdicts.known.get(m.number) in (None, Trial.BROKEN)]
    if due:
        verdicts.add(trial.run(netlist, due))
    return verdicts.known


def _proofs(netlist: Netlist, numbers: list[int]) -> dict[int, str]:
    verdicts = cache.proofs(netlist)
    if due := [number for number in numbers if number not in verdicts.known]:
        solver = Solver(netlist)
        for number in due:
            verdicts.add({number: Proof.EQUIVALENT if solver.matches(number) else solver.prove(number)})
    return verdicts.known
