"""Tokens checked for each second of processor time, beside an ordinary bench and an unchecked run."""

import tempfile
from pathlib import Path
from statistics import median

from tabulate import tabulate

from cee_cli.benchmarks import workload
from cee_model.support.progress import Progress
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.checked.job import send
from cee_tb.toolchain import runner
from cee_tb.toolchain.build import Build, Tuning

BENCH = Path(__file__).with_name("timed_benches.py")
TOKENS = 2000
ROUNDS = 3
# For each rate: the top, its build, the test in BENCH, and a title.
_SET_UPS: dict[str, tuple[str, Tuning, str, str]] = {
    "every_layer": ("pipeline_harness", "run", "every_layer", "our harness, all 24 layers checked"),
    "unchecked": ("pipeline_harness", "run", "unchecked", "our harness, nothing checked"),
    "ordinary": ("pipeline", "none", "ordinary", "cocotbext-axi, output checked, cocotb's build flags"),
    "ordinary_on_our_build": ("pipeline", "run", "ordinary", "cocotbext-axi, output checked, our build flags"),
}


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="cee-bench-") as name:
        return rates(workload.job(Path(name), TOKENS, lanes=32))


def describe(found: dict[str, float]) -> str:
    rows = [[title, round(found[key]), found["every_layer"] / found[key]] for key, (*_, title) in _SET_UPS.items()]
    return tabulate(rows, ["on Verilator", "tokens a CPU-second", "ours / this"], intfmt=",", floatfmt=".2f")


def rates(job: DgcnnJob) -> dict[str, float]:
    """Without start-up and the loading of weights. The set-ups take turns, which spreads other load over them all."""
    rounds = [{key: _rate(job, key) for key in _SET_UPS} for _ in range(ROUNDS)]
    return {key: median(each[key] for each in rounds) for key in _SET_UPS}


def _rate(job: DgcnnJob, key: str) -> float:
    top, tuning, test, _ = _SET_UPS[key]
    plan = job.plan()
    build = Build("verilator", top, plan.parameters, job.rtl, tuning=tuning)
    with tempfile.TemporaryDirectory(prefix="cee-bench-") as name, Progress(f"Timing {key}") as progress:
        build.product(progress.tick)
        send(job, Path(name))
        runner.run(build, BENCH, Path(name), only=f"{test}$", tick=progress.tick)
        return plan.steps / float(Path(name, "seconds.txt").read_text())
