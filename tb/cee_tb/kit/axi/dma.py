"""What the benches of the AXI reader and the AXI writer both put their block through."""

import random
from collections.abc import Coroutine
from typing import Any

import cocotb

from cee_tb.kit import clocking
from cee_tb.kit.bench import Bench


async def halt_again_and_again(bench: Bench, traffic: Coroutine[Any, Any, None]) -> None:
    """Each halt must end in a quiet bus, and all of the traffic must still get through."""
    dut, moving = bench.dut, cocotb.start_soon(traffic)
    while not moving.done():
        dut.halt.value = 1
        await bench.until(dut.quiet)
        await clocking.cycles(dut, 3)
        dut.halt.value = 0
        await clocking.cycles(dut, random.randint(1, 9))
    await bench.finish()
