import random

from cocotb.triggers import FallingEdge

from cee_tb.kit import clocking
from cee_tb.kit.bench import scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {"one": {"CREDITS": 1}, "four": {"CREDITS": 4}}


@scenario()
async def credits_run_out_and_come_back(dut):
    credits = settings()["CREDITS"]
    dut.take.value = dut.give_back.value = 0
    await clocking.start(dut)
    in_use, seen = 0, set()
    for cycle in range(200 * credits):
        await FallingEdge(dut.clk)
        assert (dut.in_use.value, dut.available.value) == (in_use, in_use < credits)
        seen.add(in_use)
        demand = (0.8, 0.2)[cycle // (5 * credits) % 2]
        dut.take.value = take = in_use < credits and random.random() < demand
        dut.give_back.value = give_back = in_use > 0 and random.random() > demand
        dut.rst.value = reset = random.random() < 0.05 / credits
        in_use = 0 if reset else in_use + take - give_back
    assert seen == {*range(credits + 1)}


def test_credit_counter(run_bench):
    run_bench()
