"""Clock, reset and time-outs, all counted in cycles."""

import gc
import os
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge, Timer, with_timeout

from cee_tb.toolchain.settings import BINS_VARIABLE

PERIOD_NS = 10
T = TypeVar("T")


async def start(dut: Any) -> None:
    """Start the clock, which runs in C++ and costs Python nothing, and reset the design."""
    gc.freeze()  # or the collector walks all of PyTorch, now and then and again at exit
    Clock(dut.clk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)
    if record := os.environ.get(BINS_VARIABLE):
        from cee_tb.kit import cover

        cocotb.start_soon(cover.watch(dut, Path(record)))
    await reset(dut)


async def reset(dut: Any) -> None:
    """One cycle of reset is all that the RTL may ask for."""
    if hasattr(dut, "rst"):
        dut.rst.value = 1
        await RisingEdge(dut.clk)
        dut.rst.value = 0


async def cycles(dut: Any, count: int) -> None:
    """From one rising edge to the `count`th after it, without waking in between."""
    await Timer(count * PERIOD_NS - 1, "ns")
    await RisingEdge(dut.clk)


async def within(count: float, work: Coroutine[Any, Any, T]) -> T:
    """Raises SimTimeoutError after `count` cycles."""
    return await with_timeout(work, int(count) * PERIOD_NS, "ns")
