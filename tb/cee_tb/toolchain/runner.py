"""Runs a cocotb bench on a build. A run passes only if tests ran, all passed, and the RTL did not complain."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from cee_tb.toolchain import launcher, process
from cee_tb.toolchain.build import Build
from cee_tb.toolchain.settings import BINS_VARIABLE, VARIABLE

_RTL_COMPLAINT = re.compile(r"^(?:ERROR|FATAL): .*|^(?:\[\d+\] )?%(?:Error|Fatal).*", re.MULTILINE)


class SimulationError(AssertionError):
    """A bench failed, did not run, or ran out of time."""


def run(
    build: Build,
    bench: Path,
    folder: Path,
    *,
    seed: int = 1,
    settings: Mapping[str, Any] | None = None,
    only: str | None = None,
    max_failures: int = 0,
    plus_args: Sequence[str] = (),
    timeout: float = 600,
    tick: Callable[[], object] = lambda: None,
) -> list[str]:
    """Run the cocotb tests of the file `bench` in the empty `folder`, and return their names.

    The bench reads `settings`, or else the build's parameters, with `cee_tb.toolchain.settings.settings()`.
    `only` is a regular expression for test names. After `max_failures` failures the rest do not run; 0 is no limit.
    """
    folder = folder.absolute()
    product, results, log = folder / build.product_name, folder / "results.xml", folder / "simulation.log"
    product.symlink_to(build.product())
    env = launcher.environment(build, bench, seed) | {
        "COCOTB_RESULTS_FILE": str(results),
        "COCOTB_MAX_FAILURES": str(max_failures),
        VARIABLE: json.dumps(dict(build.parameters if settings is None else settings)),
    }
    if only:
        env["COCOTB_TEST_FILTER"] = only
    if build.coverage:
        env[BINS_VARIABLE] = str(folder / "coverage.bins")
    problem = process.run([*launcher.command(build, product, seed), *plus_args], folder, env, log, timeout, tick)
    return _verdict(results, log.read_text(errors="replace"), problem)


def waves_file(build: Build, folder: Path) -> Path:
    return folder / f"{build.top}.fst"


def _verdict(results: Path, log: str, problem: str | None) -> list[str]:
    if complaints := _RTL_COMPLAINT.findall(log):
        raise SimulationError("the simulation reported: " + "\n".join(complaints[:3]))
    tail = "\n".join(log.splitlines()[-25:])
    if problem or not results.exists():
        raise SimulationError(f"{problem or 'the bench left no results'}\n{tail}")
    passed, failures = [], []
    for case in ElementTree.parse(results).iter("testcase"):
        faults = [fault for kind in ("failure", "error") for fault in case.iter(kind)]
        failures += [f"{case.get('name')}: {fault.text or fault.get('message')}" for fault in faults]
        if not faults and case.find("skipped") is None:
            passed.append(case.attrib["name"])
    if failures:
        raise SimulationError(f"{len(failures)} test(s) failed; the first is {failures[0]}")
    if not passed:
        raise SimulationError(f"no test ran\n{tail}")
    return passed
