import random
from collections import deque

from cocotb.triggers import RisingEdge

from cee_tb.kit import clocking
from cee_tb.kit.bench import scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {"three": {"WIDTH": 8, "DEPTH": 3}, "wire": {"WIDTH": 2, "DEPTH": 0}}


@scenario()
async def delays_and_resets(dut):
    depth = settings()["DEPTH"]
    dut.d.value = 0
    await clocking.start(dut)
    inside = deque([0] * depth)
    for _ in range(300):
        dut.d.value = value = random.getrandbits(len(dut.d))
        dut.rst.value = reset = random.random() < 0.1
        await RisingEdge(dut.clk)
        inside.append(value)
        assert dut.q.value == inside.popleft()
        if reset:
            inside = deque([0] * depth)


def test_delay_line(run_bench):
    run_bench()
