"""Runs a block's bench on each of its mutants, and on the unmutated control."""

import builtins
import json
import shutil
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from xml.etree import ElementTree

from cee_tb.signoff.mutation.mutants import SELECT, Netlist
from cee_tb.toolchain import runner
from cee_tb.toolchain.build import Build

_CPU_SECONDS = 600  # for one mutant; the benches' own time-outs, in cycles, come long before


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
    timeout = _CPU_SECONDS * (len(numbers) + 1)
    try:
        runner.run(build, shim, folder, settings=block.parameters, max_failures=1, timeout=timeout)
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
    first = faults[0]  # the tests after it were not run
    return Trial.BROKEN if first.tag == "error" or _is_mishap(first.get("type", "")) else Trial.KILLED


def _is_mishap(exception: str) -> bool:
    """The simulator or the machine gave up, rather than the bench."""
    builtin = getattr(builtins, exception, Exception)
    return exception == "SimFailure" or issubclass(builtin, (OSError, MemoryError, ImportError, KeyboardInterrupt))
