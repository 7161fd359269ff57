"""Offsets, fields and codes, read from the SystemRDL map."""

from functools import cache
from pathlib import Path

from systemrdl.compiler import RDLCompiler
from systemrdl.node import AddrmapNode, RegNode

from cee_host import design

DGCNN = design.RTL / "dgcnn" / "registers.rdl"
CNN = design.RTL / "cnn" / "registers.rdl"


def in_copy(path: Path, rtl: Path | None) -> Path:
    """The same map in a user's copy of rtl/, if that has one."""
    own = rtl and rtl / path.relative_to(design.RTL)
    return own if own and own.is_file() else path


@cache
def address_map(path: Path) -> AddrmapNode:
    compiler = RDLCompiler()
    compiler.compile_file(str(path))
    return compiler.elaborate().top


@cache
def registers(path: Path) -> dict[str, RegNode]:
    return {node.inst_name: node for node in address_map(path).descendants() if isinstance(node, RegNode)}


def fields(register: RegNode, word: int) -> dict[str, int]:
    return {field.inst_name: word >> field.lsb & (1 << field.width) - 1 for field in register.fields()}


def codes(register: RegNode) -> dict[str, int]:
    """The names and values of the register's one enumerated field."""
    (enum,) = (kind for field in register.fields() if (kind := field.get_property("encode")))
    return {member.name: member.value for member in enum}


def names(register: RegNode) -> dict[int, str]:
    return {code: name for name, code in codes(register).items()}
