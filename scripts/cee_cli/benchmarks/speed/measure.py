"""Runs the benches in turn, on Verilator builds of the same RTL."""

import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from cee_host import design
from cee_model.folder import load_model
from cee_model.support.progress import Progress
from cee_model.tokens import load_tokens
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.checked.job import send
from cee_tb.toolchain import runner
from cee_tb.toolchain.build import Build, Tuning

BENCH = Path(__file__).with_name("bench.py")
ROUNDS = 3
# For each field of `Speeds`: the top, its build, and the test in BENCH.
_SET_UPS: dict[str, tuple[str, Tuning, str]] = {
    "every_layer": ("pipeline_harness", "run", "every_layer"),
    "unchecked": ("pipeline_harness", "run", "unchecked"),
    "ordinary": ("pipeline", "none", "ordinary"),
    "ordinary_on_our_build": ("pipeline", "run", "ordinary"),
}


class Speeds(NamedTuple):
    """Tokens for each second of processor time, without start-up and the loading of weights."""

    every_layer: float
    unchecked: float
    ordinary: float  # as cocotb builds it
    ordinary_on_our_build: float


def measure(job: DgcnnJob) -> Speeds:
    config = load_model(job.model).config
    parameters, tokens = design.parameters(config, job.lanes), len(load_tokens(job.input, config))

    def rate(bench: str) -> float:
        top, tuning, test = _SET_UPS[bench]
        build = Build("verilator", top, parameters, job.rtl, tuning=tuning)
        with tempfile.TemporaryDirectory(prefix="cee-bench-") as name, Progress(f"Timing {bench}") as progress:
            build.product(progress.tick)
            send(job, Path(name))
            runner.run(build, BENCH, Path(name), only=f"{test}$", tick=progress.tick)
            return tokens / float(Path(name, "seconds.txt").read_text())

    # Taking turns spreads the machine's other load over all of them.
    rounds = [[rate(bench) for bench in Speeds._fields] for _ in range(ROUNDS)]
    return Speeds._make(map(median, zip(*rounds, strict=True)))
