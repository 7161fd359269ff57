"""Runs a block's bench on each of its mutants, and on the unmutated control."""

import json
import shutil
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from xml.etree import ElementTree

from cee_tb import runner
from cee_tb.build import Build
from cee_tb.mutation.mutants import SELECT, Netlist

_CPU_SECONDS = 600  # for one mutant; the benches' own time-outs, in cycles, come long before
# How a bench objects: a check fails, it waits too long, or the driver refuses. Anything else may be a mishap.
_OBJECTIONS = ("AssertionError", "Failed", "SimTimeoutError", "DeviceError")


class Trial(StrEnum):
    KILLED = "the bench failed"
    PASSED = "the bench passed"
    BROKEN = "the simulation gave no verdict"


def run(netlist: Netlist, numbers: Sequence[int]) -> dict[int, Trial]:
    """Raises if the netlist does not build or the control fails: then no failure would mean anything."""
    block, folder = netlist.block, netlist.folder / "trials"
    folder.mkdir()
    plan = {"bench": str(block.bench), "select": SELECT, "mutants": list(numbers), "seconds": _CPU_SECONDS}
    (folder / "plan.json").write_text(json.dumps(plan))
    shim = Path(shutil.copy(Path(__file__).with_name("shim.py"), folder))
    build = Build("verilator", block.name, rtl=netlist.folder / "netlist")
    try:
        runner.run(build, shim, folder, settings=block.parameters, timeout=_CPU_SECONDS * (len(numbers) + 1))
    except runner.SimulationError as error:
        raise runner.SimulationError(f"{block.name} fails its bench with no mutant: {error}") from None
    return {number: verdict(folder / f"{number}.xml") for number in numbers}


def verdict(results: Path) -> Trial:
    try:
        tree = ElementTree.parse(results)
    except (OSError, ElementTree.ParseError):
        return Trial.BROKEN
    faults = [element for element in tree.iter() if element.tag in ("failure", "error")]
    if not faults:
        return Trial.PASSED
    # The tests after the first fault were not run.
    genuine = faults[0].tag == "failure" and faults[0].get("type") in _OBJECTIONS
    return Trial.KILLED if genuine else Trial.BROKEN
