"""Counts what each block takes of a Kintex UltraScale, by Yosys's synthesis."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cee_host import design
from cee_tb.toolchain import yosys


class Resources(NamedTuple):
    dsp: int = 0
    lut: int = 0  # with those that serve as RAM or as shift registers
    ff: int = 0
    bram: float = 0  # 36 Kb blocks


XCKU115 = Resources(dsp=5520, lut=663_360, ff=1_326_720, bram=2160)

# What each cell occupies. A cell that is not here stops the count.
_COSTS = {
    r"DSP48E2": Resources(dsp=1),
    r"LUT\d|INV|SRL16E|SRLC32E": Resources(lut=1),
    r"RAM64X1D": Resources(lut=2),
    r"RAM32M|RAM64M|RAM128X1D": Resources(lut=4),
    r"RAM32M16|RAM64M8|RAM32X16DR8|RAM64X8SW|RAM256X1D": Resources(lut=8),
    r"FD[RS]E": Resources(ff=1),
    r"RAMB36E2": Resources(bram=1),
    r"RAMB18E2": Resources(bram=0.5),
    r"CARRY[48]|MUXF[789]|\$scopeinfo": Resources(),
}
# A module is synthesized once, however many copies it has. These two are too small to stand alone.
_SCRIPT = r"""
    setattr -mod -set keep_hierarchy 1 * *\delay_line* *\round_saturate* %u %d
    synth_xilinx -family xcu -flatten -noiopad -noclkbuf
    check -assert
    tee -q -o cells.json stat -json
"""


@dataclass
class Block:
    """All copies of a module, without the blocks inside them."""

    inside: tuple[str, ...]  # the modules around its first copy
    copies: int = 0
    cells: Counter[str] = field(default_factory=Counter)

    @property
    def resources(self) -> Resources:
        return _sum([(_cost(cell), count) for cell, count in self.cells.items()])

    @property
    def ram_cells(self) -> int:
        return sum(count for cell, count in self.cells.items() if cell.startswith("RAM"))


def by_block(top: str, parameters: design.Parameters, rtl: Path = design.RTL) -> dict[str, Block]:
    """From `top` downward."""
    modules = json.loads((yosys.run_on(top, parameters, _SCRIPT, rtl) / "cells.json").read_text())["modules"]
    contents = {name.removeprefix("\\"): module["num_cells_by_type"] for name, module in modules.items()}
    blocks: dict[str, Block] = {}

    def visit(module: str, copies: int, inside: tuple[str, ...]) -> None:
        # Yosys calls a module with parameters `$paramod…\name…`.
        name = module.split("\\")[module.startswith("$")]
        block = blocks.setdefault(name, Block(inside))
        block.copies += copies
        for cell, count in contents[module].items():
            if cell in contents:
                visit(cell, copies * count, (*inside, name))
            else:
                block.cells[cell] += copies * count

    visit(top, 1, ())
    return blocks


def total(blocks: Iterable[Block]) -> Resources:
    return _sum([(block.resources, 1) for block in blocks])


def _cost(cell: str) -> Resources:
    for pattern, cost in _COSTS.items():
        if re.fullmatch(pattern, cell):
            return cost
    raise yosys.YosysError(f"synthesis left a {cell} cell, whose cost is not known")


def _sum(parts: list[tuple[Resources, int]]) -> Resources:
    return Resources._make(sum(cost[index] * count for cost, count in parts) for index in range(len(XCKU115)))
