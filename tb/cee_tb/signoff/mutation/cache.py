"""Verdicts on disk, filed under a hash of everything that they depend on."""

import json
import os
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path

import cee_model
from cee_tb.signoff.mutation import observer
from cee_tb.signoff.mutation.imports import imported
from cee_tb.signoff.mutation.mutants import Netlist
from cee_tb.toolchain import tools
from cee_tb.toolchain.cache import digest

_HERE = Path(__file__).parent
_IMPORT_ROOTS = [_HERE.parents[2], Path(cee_model.__file__).parents[1]]
_LIBRARIES = ("cocotb", "cocotb-bus", "cocotbext-axi", "numpy", "torch")


class Verdicts:
    """One kind of verdict on one block's mutants, by number."""

    def __init__(self, netlist: Netlist, files: Iterable[Path], *facts: object) -> None:
        contents = [path.read_bytes() for path in [netlist.folder / "mutants.il", *files]]
        key = digest(contents, netlist.block.parameters, facts)
        self._path = tools.cache_dir() / "mutation" / f"{netlist.block.name}-{key}.json"
        stored = json.loads(self._path.read_text()) if self._path.exists() else {}
        self.known: dict[int, str] = {int(number): verdict for number, verdict in stored.items()}

    def add(self, verdicts: Mapping[int, str]) -> None:
        self.known.update(verdicts)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(self.known))
        draft.replace(self._path)


def trials(netlist: Netlist) -> Verdicts:
    block = netlist.block
    code = imported([block.bench, _HERE / "trial.py", _HERE / "shim.py"], [block.bench.parent, *_IMPORT_ROOTS])
    register_maps = sorted(block.rtl.rglob("*.rdl"))
    return Verdicts(netlist, [*code, *register_maps], tools.require("verilator"), *map(version, _LIBRARIES))


def proofs(netlist: Netlist) -> Verdicts:
    return Verdicts(netlist, [_HERE / "equivalence.py"], observer.verilog(netlist), tools.require("yosys"))
