import random

import cocotb
from cocotb.triggers import RisingEdge

from cee_tb.kit import clocking
from cee_tb.kit.axi.dma import halt_again_and_again
from cee_tb.kit.axi.ranges import bursts, random_ranges
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "shallow": {"ADDR_WIDTH": 12, "BURST": 4, "DEPTH": 4},
    "deep": {"ADDR_WIDTH": 64, "BURST": 16, "DEPTH": 32},
}


class ReaderBench(Bench):
    """Plays the memory, whose answers are listed in `answers`."""

    def __init__(self, dut, back_pressure=0):
        super().__init__(dut)
        self.back_pressure, self.idle, self.answers = back_pressure, 0, []
        self.ranges, self.memory = self.source("s_", "word", "count"), self.source("m_axi_r", "data", "resp")
        self.requests, self.words = self.sink("m_axi_ar", "addr", "len"), self.sink("m_", "data")
        self.depth, dut.halt.value = settings()["DEPTH"], 0
        cocotb.start_soon(self.play_memory())

    async def play_memory(self):
        dut, due, fault, may_ask = self.dut, 0, 0, True
        claimed = 0  # words asked for and not yet passed on
        while True:
            await RisingEdge(dut.clk)
            self.memory.rest()
            if dut.rst.value:
                due, fault, may_ask, claimed = 0, 0, True, 0
                continue
            asking, taken = bool(dut.m_axi_arvalid.value), bool(dut.m_axi_arready.value)
            assert may_ask or not asking, "a burst started after the halt"
            assert dut.m_axi_rready.value or due == 0, "the reader held up the bus"
            assert (dut.quiet.value, dut.fault.value) == (due == 0 and not asking, fault)
            may_ask = not dut.halt.value or (asking and not taken)
            if asking and taken:
                due += int(dut.m_axi_arlen.value) + 1
                claimed += int(dut.m_axi_arlen.value) + 1
            assert fault or claimed <= self.depth, "it asked for more than its FIFO has room for"
            claimed -= bool(dut.m_valid.value and dut.m_ready.value)
            if dut.m_axi_rvalid.value:
                due, fault = due - 1, fault or int(dut.m_axi_rresp.value)
            if due and random.random() >= self.idle:
                self.memory.offer(self.answers.pop(0))

    async def read(self, idle, count=8, bad=None):
        ranges = random_ranges(settings()["ADDR_WIDTH"] - 6, settings()["BURST"], count)
        self.requests.extend(bursts(ranges, settings()["BURST"]))
        self.idle = idle
        self.answers = [{"data": random.getrandbits(512), "resp": 0} for r in ranges for _ in range(r["count"])]
        good = random.randrange(len(self.answers)) if bad else len(self.answers)
        self.words.extend(self.answers[:good])
        for index, answer in enumerate(self.answers[good:]):
            answer["resp"] = random.choice([0, 2, 3]) if index else bad
        await self.ranges.send(ranges, idle)


@scenario(15_000)
@cocotb.parametrize(back_pressure=[0, 0.7])
async def words_come_in_order(dut, back_pressure):
    bench = ReaderBench(dut, back_pressure)
    await stream_scenarios(bench, bench.read)


@scenario(30_000)
async def a_slow_consumer_keeps_the_fifo_full(dut):
    bench = ReaderBench(dut, 0.6)
    await bench.start()
    await bench.read(0, count=20 + bench.depth // 4)
    await bench.finish()


@scenario(15_000)
async def nothing_passes_after_a_bad_response(dut):
    bench = ReaderBench(dut, 0.3)
    await bench.start()
    for bad in (2, 3) * 4:
        await bench.read(0.3, count=3, bad=bad)
        await bench.finish()
        await bench.until(dut.quiet)
        assert dut.fault.value == bad
        await clocking.reset(dut)


@scenario(15_000)
async def a_halt_lets_open_bursts_finish(dut):
    bench = ReaderBench(dut, 0.5)
    await bench.start()
    await halt_again_and_again(bench, bench.read(0.3, count=30))


@scenario(15_000)
async def it_asks_for_all_that_fits(dut):
    bench, depth = ReaderBench(dut), settings()["DEPTH"]
    await bench.start()
    bench.idle, ranges = 1, [{"word": 0, "count": 2 * depth}]
    bench.requests.extend(bursts([{"word": 0, "count": depth}], settings()["BURST"]))
    await bench.ranges.send(ranges)
    await bench.finish(patience=depth // settings()["BURST"] + 3)


def test_axi_reader(run_bench):
    run_bench()
