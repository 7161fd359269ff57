"""Pairs every module of the RTL with its bench."""

import runpy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cee_host import design
from cee_model.errors import InputError


@dataclass(frozen=True)
class Block:
    name: str
    rtl: Path
    bench: Path
    parameters: design.Parameters

    @property
    def sources(self) -> list[Path]:
        return design.sources(self.name, self.rtl)


def discover(benches: Path, names: Sequence[str] | None = None) -> list[Block]:
    """The blocks of the rtl/ that lies beside `benches`: all, or those named by themselves or by their folder."""
    benches = benches.resolve()
    rtl = benches.parent / "rtl"
    modules = {name: path for name, path in design.modules(rtl).items() if design.is_module(path)}
    if not modules:
        raise InputError(f"{rtl} holds no modules")
    aliases = {name: {name, path.parent.name, f"rtl/{path.parent.name}"} for name, path in modules.items()}
    asked = {name.rstrip("/") for name in names or modules}
    if unknown := sorted(asked.difference(*aliases.values())):
        raise InputError(f"{rtl} has no module or folder named {', '.join(unknown)}")
    chosen = {name: path.parent.relative_to(rtl) for name, path in modules.items() if asked & aliases[name]}
    return [_block(name, rtl, benches / group / f"test_{name}.py") for name, group in chosen.items()]


def _block(name: str, rtl: Path, bench: Path) -> Block:
    if not bench.exists():
        raise InputError(f"{name} has no bench: {bench} is missing")
    declared = runpy.run_path(str(bench))
    sets = declared.get("PARAMETERS", {})
    chosen = declared.get("MUTATED", next(iter(sets), None))
    if chosen not in sets:
        raise InputError(f"{bench} has no entry {chosen!r} in its PARAMETERS")
    return Block(name, rtl, bench, sets[chosen])
