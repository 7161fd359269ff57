"""Prints docs/integrate/registers.md from the SystemRDL map."""

from pathlib import Path

from systemrdl.node import RegNode

from cee_host import registers

INTRODUCTION = """\
# Registers

<!-- Written by scripts/register_table.py from the SystemRDL maps. -->

The host controls each engine through 32-bit AXI4-Lite registers. `cee_dgcnn` is the map of the
[accelerator](integration.md#programming), and `cee_cnn` that of the [CNN engine](../networks/cnn.md#memory).
A *job* is the work that one command starts, and [Architecture](../architecture.md#terms) defines the other terms.

Offsets are in bytes. Access is `r` for read, `w` for write and `rw` for both. A 64-bit address takes two registers,
`_low` and `_high`. Starting a job clears the error, the `saturated` and `refused` flags, and the three counters.
"""


def section(path: Path) -> str:
    top, nodes = registers.address_map(path), registers.registers(path).values()
    lines = [f"## {top.inst_name}", ""]
    lines += [str(top.get_property("desc")), ""]
    lines += ["| offset | register | bits | field | access | meaning |", "|---" * 6 + "|"]
    for register in nodes:
        if register.parent == top or path == registers.DGCNN:  # the control block is listed once
            lines += _rows(register)
    return "\n".join(lines)


def codes(path: Path) -> str:
    lines = []
    for field in (field for register in registers.registers(path).values() for field in register.fields()):
        if enum := field.get_property("encode"):
            lines += ["", f"## {field.parent.inst_name}.{field.inst_name}", ""]
            lines += ["| code | name | meaning |", "|---" * 3 + "|"]
            lines += [f"| {member.value} | `{member.name}` | {member.rdl_desc} |" for member in enum]
    return "\n".join(lines)


def _rows(register: RegNode) -> list[str]:
    rows, head = [], f"| 0x{register.absolute_address:02X} | `{register.inst_name}` "
    for field in register.fields():
        bits = f"{field.msb}:{field.lsb}" if field.width > 1 else field.lsb
        meaning = field.get_property("desc") or register.get_property("desc") or ""
        if register.inst_name == "identity":
            meaning += f" It reads 0x{field.get_property('reset'):08X}."
        rows.append(f"{head}| {bits} | `{field.inst_name}` | {field.get_property('sw').name} | {meaning} |")
        head = "| | "
    return rows


if __name__ == "__main__":
    print(INTRODUCTION)
    print(section(registers.DGCNN), "", section(registers.CNN), codes(registers.DGCNN), sep="\n")
