import random

import cocotb
from cocotb.triggers import RisingEdge, gather

from cee_tb.kit import clocking
from cee_tb.kit.axi.dma import halt_again_and_again
from cee_tb.kit.axi.ranges import bursts, random_ranges
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "shallow": {"ADDR_WIDTH": 12, "BURST": 4, "DEPTH": 4},
    "deep": {"ADDR_WIDTH": 64, "BURST": 16, "DEPTH": 32},
}


class WriterBench(Bench):
    """Plays the memory, which answers a burst once it has both its address and its data."""

    def __init__(self, dut, back_pressure=0):
        super().__init__(dut)
        self.back_pressure, self.idle, self.responses = back_pressure, 0, [0]
        self.ranges, self.data = self.source("s_", "word", "count"), self.source("s_data_", "word")
        self.memory = self.source("m_axi_b", "resp")
        self.requests, self.words = self.sink("m_axi_aw", "addr", "len"), self.sink("m_axi_w", "data", "last")
        dut.halt.value = 0
        cocotb.start_soon(self.play_memory())

    async def play_memory(self):
        dut, addressed, filled, fault, may_ask, mid_burst = self.dut, 0, 0, 0, True, False
        spare = 0  # words given to the writer that no burst has claimed
        while True:
            await RisingEdge(dut.clk)
            self.memory.rest()
            if dut.rst.value:
                addressed, filled, fault, may_ask, mid_burst, spare = 0, 0, 0, True, False, 0
                continue
            asking, taken = bool(dut.m_axi_awvalid.value), bool(dut.m_axi_awready.value)
            assert may_ask or not asking, "a burst started after the halt"
            assert dut.m_axi_wvalid.value or not mid_burst, "the writer held up the bus"
            assert (dut.quiet.value, dut.fault.value) == (addressed == 0 and not asking, fault)
            assert not dut.idle.value or (dut.quiet.value and dut.s_ready.value)
            may_ask = not dut.halt.value or (asking and not taken)
            claimed = int(dut.m_axi_awlen.value) + 1 if asking else 0
            assert claimed <= spare, "a burst started before all of its words had come"
            spare += bool(dut.s_data_valid.value and dut.s_data_ready.value) - claimed * taken
            addressed += asking and taken
            if dut.m_axi_wvalid.value and dut.m_axi_wready.value:
                mid_burst = not dut.m_axi_wlast.value
                filled += not mid_burst
            if dut.m_axi_bvalid.value:
                addressed, filled, fault = addressed - 1, filled - 1, fault or int(dut.m_axi_bresp.value)
            if addressed and filled and random.random() >= self.idle:
                self.memory.offer({"resp": random.choice(self.responses)})

    async def write(self, idle, ranges=None):
        ranges = ranges or random_ranges(settings()["ADDR_WIDTH"] - 6, settings()["BURST"], 8)
        cut = bursts(ranges, settings()["BURST"])
        words = [{"last": beat == burst["len"]} for burst in cut for beat in range(burst["count"])]
        for word in words:
            word["word"] = word["data"] = random.getrandbits(512)
        self.idle = idle
        self.requests.extend(cut)
        self.words.extend(words)
        await gather(self.ranges.send(ranges, idle), self.data.send(words, random.choice([0, idle])))


@scenario(15_000)
@cocotb.parametrize(back_pressure=[0, 0.7])
async def bursts_carry_the_words_in_order(dut, back_pressure):
    bench = WriterBench(dut, back_pressure)
    await stream_scenarios(bench, bench.write)
    await bench.until(dut.idle)


@scenario(15_000)
async def the_first_bad_response_is_kept(dut):
    bench = WriterBench(dut, 0.3)
    await bench.start()
    for bench.responses in ([2], [3], [0, 2, 3], [0, 2, 3], [2, 3]):
        await bench.write(0.3)
        await bench.until(dut.idle)
        await clocking.reset(dut)


@scenario(15_000)
async def a_halt_lets_open_bursts_finish(dut):
    bench = WriterBench(dut, 0.5)
    await bench.start()
    await halt_again_and_again(bench, bench.write(0.3, random_ranges(6, settings()["BURST"], 30)))


@scenario(15_000)
async def open_bursts_are_limited_and_go_at_full_rate(dut):
    bench, depth = WriterBench(dut), settings()["DEPTH"]
    await bench.start()
    await bench.write(0, [{"word": 3, "count": 1}])
    await bench.until(dut.idle)
    writing = cocotb.start_soon(bench.write(0, [{"word": 3, "count": 1}] * 4 * depth))
    await RisingEdge(dut.clk)
    bench.idle = 1
    await clocking.cycles(dut, depth + 5)
    assert len(bench.words) == 3 * depth
    await clocking.cycles(dut, 30)
    assert len(bench.words) == 3 * depth and not dut.idle.value
    bench.idle = 0
    await writing
    await bench.finish()


def test_axi_writer(run_bench):
    run_bench()
