"""The RTL's files, for simulation, lint and synthesis alike."""

import re
from pathlib import Path

from cee_model.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the RTL inside this package; a checkout keeps it at the top.
RTL = _PACKAGE / "rtl" if (_PACKAGE / "rtl").is_dir() else _PACKAGE.parents[1] / "rtl"
HARNESSES = _PACKAGE / "hdl"

_SUFFIXES = (".v", ".sv", ".vh", ".svh")
# A name as it stands in a package reference, an instance or an include.
_REFERENCE = re.compile(r'\b(\w+)(?=::|\s*#\s*\(|\s+\w+\s*\(|\.s?vh")')


def code(path: Path) -> str:
    """A Verilog file without its comments."""
    return re.sub(r"//[^\n]*|/\*.*?\*/", "", path.read_text("latin-1"), flags=re.DOTALL)


def modules(root: Path) -> dict[str, Path]:
    """Every module, package and header below `root`. Each has a file of its own name."""
    return {path.stem: path for path in sorted(root.rglob("*")) if path.suffix in _SUFFIXES}


def is_header(path: Path) -> bool:
    return path.suffix.endswith("h")


def sources(top: str, rtl: Path = RTL) -> list[Path]:
    """The files that `top` needs, packages first. The RTL itself says which those are."""
    known = modules(HARNESSES) | modules(rtl)
    if top not in known:
        raise InputError(f"{rtl} has no {top}.sv")
    needed = [top]
    for name in needed:
        needed += sorted({*_REFERENCE.findall(code(known[name]))} & {*known} - {*needed})
    return [known[name] for name in sorted(needed, key=lambda name: (not name.endswith("_pkg"), name))]
