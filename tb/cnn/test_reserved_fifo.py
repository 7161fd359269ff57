import random

import cocotb
from cocotb.triggers import FallingEdge, RisingEdge

from cee_tb.kit.bench import Bench, scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {"depth4": {"WIDTH": 8, "DEPTH": 4}}


@scenario(4_000)
@cocotb.parametrize(back_pressure=[0, 0.6, 0.9])
async def a_place_is_kept_for_every_start(dut, back_pressure):
    bench = Bench(dut)
    bench.back_pressure, dut.started.value = back_pressure, 0
    source, expected = bench.source("s_", "data"), bench.sink("m_", "data")
    await bench.start()
    working = refusals = 0
    for cycle in range(1000):
        await FallingEdge(dut.clk)
        assert dut.may_start.value == (working + len(expected) < settings()["DEPTH"])
        refusals += not dut.may_start.value
        source.rest()
        if working and random.random() < 0.6:
            working -= 1
            expected.append({"data": random.getrandbits(len(dut.s_data))})
            source.offer(expected[-1])
        dut.started.value = started = bool(dut.may_start.value) and random.random() < 0.7
        dut.rst.value = reset = cycle < 950 and random.random() < 0.08 / settings()["DEPTH"]
        await RisingEdge(dut.clk)
        working = 0 if reset else working + started
        if reset:
            expected.clear()
    assert refusals or back_pressure < 0.9, "the FIFO must fill"
    dut.started.value = dut.rst.value = 0
    source.rest()
    await bench.finish(patience=2500)


def test_reserved_fifo(run_bench):
    run_bench()
