"""For benches that steer a block cycle by cycle."""

import random
from typing import Any

from cocotb.triggers import RisingEdge

from cee_tb.kit.beats import Field, drive


async def cycle(dut: Any, **inputs: Field) -> None:
    """Drive these inputs until the next clock edge. The outputs then still show that cycle's values."""
    for name, value in inputs.items():
        drive(dut[name], value)
    await RisingEdge(dut.clk)


def chance(probability: float) -> bool:
    return random.random() < probability


def noise(dut: Any, *names: str) -> dict[str, int]:
    return {name: random.getrandbits(len(dut[name])) for name in names}


def short_of(limit: int) -> list[int]:
    """Rising values that a comparison with a wrong bit might take for `limit` or more."""
    cleared = [limit >> bit << bit for bit in range(limit.bit_length()) if limit >> bit & 1]
    return sorted({value - 1 for value in cleared})
