import cocotb
from cocotb.triggers import RisingEdge

from cee_tb.beats import beats
from cee_tb.bench import Bench, scenario, stream_scenarios
from cee_tb.settings import settings

PARAMETERS = {"depth4": {"WIDTH": 8, "DEPTH": 4}, "depth2": {"WIDTH": 1, "DEPTH": 2}}


async def check_level(dut):
    """The level is words in minus words out; it alone decides s_ready; and a word waits two cycles at most."""
    level = before = 0
    while True:
        await RisingEdge(dut.clk)
        if dut.rst.value:
            level = before = 0
            continue
        assert dut.level.value == level
        assert dut.s_ready.value == (level < settings()["DEPTH"])
        assert dut.m_valid.value == (before > 0)
        before = level - bool(dut.m_valid.value and dut.m_ready.value)
        level = before + bool(dut.s_valid.value and dut.s_ready.value)


@scenario(10_000)
@cocotb.parametrize(back_pressure=[0, 0.3, 0.7])
async def keeps_order(dut, back_pressure):
    bench = Bench(dut)
    bench.back_pressure = back_pressure
    source, expected = bench.source("s_", "data"), bench.sink("m_", "data")
    cocotb.start_soon(check_level(dut))

    async def traffic(idle):
        sent = beats(data=bench.rng.integers(2 ** len(dut.s_data), size=80))
        expected.extend(sent)
        await source.send(sent, idle)

    await stream_scenarios(bench, traffic)


def test_stream_fifo(run_bench):
    run_bench()
