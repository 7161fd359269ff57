"""Tokens checked for each second of processor time, beside an ordinary bench and an unchecked run."""

import tempfile
from pathlib import Path

from tabulate import tabulate

from cee_cli.benchmarks import workload
from cee_cli.benchmarks.speed.measure import measure as measure_speeds

TOKENS = 2000
_TITLES = {
    "every_layer": "our harness, all 24 layers checked",
    "unchecked": "our harness, nothing checked",
    "ordinary": "cocotbext-axi, output checked, cocotb's build flags",
    "ordinary_on_our_build": "cocotbext-axi, output checked, our build flags",
}


def measure() -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="cee-bench-") as name:
        return measure_speeds(workload.job(Path(name), TOKENS, lanes=32))._asdict()


def describe(rates: dict[str, float]) -> str:
    rows = [[title, round(rates[key]), rates["every_layer"] / rates[key]] for key, title in _TITLES.items()]
    return tabulate(rows, ["on Verilator", "tokens a CPU-second", "ours / this"], intfmt=",", floatfmt=".2f")
