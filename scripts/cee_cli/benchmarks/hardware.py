"""Cycles, latency and resources at each lane count, beside the paper's."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from tabulate import tabulate

from cee_cli.benchmarks import paper, workload
from cee_cli.synthesis.area import Area
from cee_tb.checked.simulate import simulate
from cee_tb.toolchain.runner import SimulationError

LANES = (4, 8, 16, 32)
TOKENS = 20  # more than the result FIFO has places, so that the rate is the sustained one


def measure(mhz: float) -> dict[str, Any]:
    theirs = {
        "lanes": paper.LANES,
        "cycles_per_token": paper.CYCLES_PER_TOKEN,
        "latency_cycles": paper.LATENCY_CYCLES,
        "dsp": paper.DSP,
        "dsp_per_lane_layer": paper.DSP_PER_LANE_LAYER,
        "gops": paper.GOPS,
    }
    return {"mhz": mhz, "builds": [_build(lanes, mhz) for lanes in LANES], "paper": theirs}


def describe(found: dict[str, Any]) -> str:
    columns = {
        "lanes": "lanes",
        "cycles_per_token": "cycles\na token",
        "latency_cycles": "latency",
        "dsp_per_lane_layer": "DSP a lane\nand layer",
        "dsp": "DSP",
        "lut": "LUT",
        "ff": "FF",
        "bram": "BRAM36",
        "gops": "GOP/s",
    }
    named = [*(("here", build) for build in found["builds"]), ("paper", found["paper"])]
    rows = [[name, *(row.get(key) for key in columns)] for name, row in named]
    return (
        f"{tabulate(rows, ['', *columns.values()], intfmt=',', floatfmt=',.4g')}\n"
        f"Cycles are simulated, resources synthesized, and GOP/s projected at {found['mhz']:g} MHz.\n"
        "The paper's GOP/s is as it reports it, and its other figures are derived."
    )


def _build(lanes: int, mhz: float) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="cee-bench-") as name:
        report = simulate(workload.job(Path(name), TOKENS, lanes), Path(name)).report
    if not report.passed or report.cycles_per_token is None:
        raise SimulationError(report.failure())
    print(f"Synthesizing {lanes} lanes", file=sys.stderr)
    area = Area.of(paper.NETWORK, lanes)
    return {
        "lanes": lanes,
        **report.model_dump(include={"cycles_per_token", "latency_cycles", "layer_spans"}),
        **area.whole._asdict(),
        "dsp_per_lane_layer": area.dsp_per_lane_layer,
        "gops": workload.gops(mhz * 1e6 / report.cycles_per_token),
    }
