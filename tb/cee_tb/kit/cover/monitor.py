"""Runs a block's sampler beside its bench. A sampler is a generator that yields to wait for a clock edge."""

import json
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

from cocotb.triggers import RisingEdge

from cee_tb.kit.beats import as_signed
from cee_tb.kit.cover import points
from cee_tb.toolchain.settings import settings


class Ports:
    """The ports as a monitor sees them at a clock edge: `ports.name` is an unsigned value."""

    def __init__(self, dut: Any) -> None:
        self._dut = dut

    def __getattr__(self, name: str) -> int:
        return int(self._dut[name].value)

    def lanes(self, name: str, bits: int = 16, signed: bool = True) -> list[int]:
        word = getattr(self, name)
        values = [word >> at & (1 << bits) - 1 for at in range(0, len(self._dut[name]), bits)]
        return [as_signed(value, bits) for value in values] if signed else values

    def taken(self, prefix: str) -> bool:
        return bool(getattr(self, f"{prefix}valid") and getattr(self, f"{prefix}ready"))


Sampler = Generator[None]
SAMPLERS: dict[str, Callable[[Ports, dict[str, Any]], Sampler]] = {}


def samples(block: str) -> Callable[[Callable[[Ports, dict[str, Any]], Sampler]], None]:
    return lambda sampler: SAMPLERS.__setitem__(block, sampler)


async def watch(dut: Any, record: Path) -> None:
    """Sample until the test ends, and then save this process's hits."""
    if dut._name not in SAMPLERS:
        return
    try:
        for _ in SAMPLERS[dut._name](Ports(dut), settings()):
            await RisingEdge(dut.clk)
    finally:
        record.write_text(json.dumps(points.hits()))
