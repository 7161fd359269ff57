"""Runs a network through the CNN engine's RTL, and holds every layer to the golden model."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cee_model.progress import Progress
from cee_tb import design, runner
from cee_tb.build import Build, Tuning
from cee_tb.cnn.compare import LayerReport, Run, compare
from cee_tb.cnn.job import Job
from cee_tb.launcher import Simulator
from cee_tb.layout import WORD
from cee_tb.stalls import check_stall

BENCH = Path(__file__).with_name("bench.py")
_LONG_RUN = 100_000  # cycles, beyond which an optimized build repays its compile time
_PATIENCE = {"verilator": 2e-3, "icarus": 0.1}  # seconds for a cycle, far above what a slow machine takes


def simulate(job: Job, simulator: Simulator, folder: Path, rtl: Path = design.RTL, waves: bool = False) -> Run:
    """`folder` must be empty."""
    check_stall(job.stall)
    design.sources("cnn_engine", rtl)
    job = replace(job, rtl=str(rtl))
    passes = [each for batch in job.batches for each in batch.program.passes]
    expected_cycles = sum(batch.cycles for batch in job.batches)
    # Few sizes of memory, so that networks share builds. The first batch is the largest.
    words = next(size for size in (1 << 17, 1 << 22, 1 << 24, 1 << 26) if size >= job.batches[0].program.words)
    tuning: Tuning = "run" if simulator == "verilator" and expected_cycles > _LONG_RUN else "build"
    build = Build(
        simulator, "cnn_harness", {**job.engine.parameters, "MEMORY_WORDS": words}, rtl.absolute(), waves, tuning
    )
    with Progress(f"Compiling the RTL for {simulator}") as progress:
        build.product(progress.tick)

    run = Run(job, folder, [LayerReport(layer.name, layer.macs * len(job.images)) for layer in job.network.layers])
    run.waves = runner.waves_file(build, folder) if waves else None
    log, complaint = folder / "passes.txt", folder / "error.txt"
    log.touch()
    job.save(folder)
    with Progress(f"Simulating {len(passes):,} passes", total=len(passes)) as progress:
        try:
            timeout = 600 + expected_cycles * _PATIENCE[simulator] / (1 - job.stall)
            runner.run(build, BENCH, folder, seed=job.seed, timeout=timeout, tick=lambda: progress.tick(_lines(log)))
            run.error = complaint.read_text("utf-8") if complaint.exists() else None
        except runner.SimulationError as error:
            run.error = str(error)
    if run.error is None:
        totals = np.loadtxt(log, np.int64, ndmin=2)
        for each, (spent, reads, writes) in zip(passes, np.diff(totals, axis=0, prepend=0).tolist(), strict=True):
            report = run.layers[each.layer]
            report.cycles += spent
            report.read_bytes += reads * WORD
            report.written_bytes += writes * WORD
        compare(run)
    return run


def _lines(path: Path) -> int:
    return path.read_bytes().count(b"\n")
