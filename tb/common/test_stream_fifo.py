import cocotb
from cocotb.triggers import RisingEdge

from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import random_words
from cee_tb.toolchain.settings import settings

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


class FifoBench(Bench):
    def __init__(self, dut, back_pressure):
        super().__init__(dut)
        self.back_pressure = back_pressure
        self.words, self.expected = self.source("s_", "data"), self.sink("m_", "data")
        cocotb.start_soon(check_level(dut))

    async def send(self, idle, count=80):
        sent = beats(data=random_words(len(self.dut.s_data), count))
        self.expected.extend(sent)
        await self.words.send(sent, idle)


@scenario(10_000)
@cocotb.parametrize(back_pressure=[0, 0.3, 0.7])
async def keeps_order(dut, back_pressure):
    bench = FifoBench(dut, back_pressure)
    await stream_scenarios(bench, bench.send)


@scenario(20_000)
async def fills_stays_nearly_full_and_drains(dut):
    bench, depth = FifoBench(dut, 1), settings()["DEPTH"]
    await bench.start()
    for then_reset in (True, False):
        bench.back_pressure = 1
        await bench.send(0, depth)
        bench.back_pressure = 0.4
        await (bench.interrupt(bench.send(0), 20) if then_reset else bench.send(0.2, depth + 200))
    await bench.finish()


def test_stream_fifo(run_bench):
    run_bench()
