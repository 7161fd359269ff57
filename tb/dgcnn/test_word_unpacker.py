import random

import cocotb
from cocotb.triggers import RisingEdge

from cee_tb.kit import clocking
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {"straddling": {"WIDTH": 128, "BEATS": 3}, "whole-words": {"WIDTH": 512, "BEATS": 1}}


@scenario(20_000)
@cocotb.parametrize(stall=[0, 0.4])
async def exactly_the_records_asked_for(dut, stall):
    width, length = settings()["WIDTH"], settings()["BEATS"]
    bench = Bench(dut)
    bench.back_pressure, dut.start.value = stall, 0
    source, expected = bench.source("s_", "data"), bench.sink("m_", "last", "data")
    await bench.start()
    for count in [1, 2, 3, *(count for count in (4, 7, 33) if count * length < 300)] * (3 if length < 10 else 1):
        taken = count * length
        pieces = [random.getrandbits(width) for _ in range(-(-taken * width // 512) * 512 // width)]
        words = [{"data": pieces[at : at + 512 // width]} for at in range(0, len(pieces), 512 // width)]
        sending = cocotb.start_soon(source.send(words + words, stall))
        await clocking.cycles(dut, 3)
        assert not dut.active.value
        expected.extend(beats(data=pieces[:taken], last=[(n + 1) % length == 0 for n in range(taken)]))
        dut.start.value, dut.count.value = 1, count
        await RisingEdge(dut.clk)
        dut.start.value, dut.count.value = 0, random.getrandbits(32)
        await bench.finish()
        assert not dut.active.value
        sending.cancel()
        source.rest()
        await clocking.reset(dut)


@scenario(500_000)
async def long_counts_end_on_time(dut):
    dut.start.value, dut.s_valid.value, dut.m_ready.value, dut.s_data.value = 0, 1, 1, 0
    await clocking.start(dut)
    length = settings()["BEATS"]
    for count in ((1 << bit) + extra for bit in range(1, 32) for extra in (0, 2, 3)):
        # A count too long to wait for must at least outlast its low bits. A reset then cuts it short.
        records = count if count * length < (100_000 if count.bit_count() == 1 else 1000) else min(count, 4)
        dut.start.value, dut.count.value = 1, count
        await RisingEdge(dut.clk)
        dut.start.value = 0
        await clocking.cycles(dut, records * length)
        assert dut.active.value and dut.m_last.value, count
        await RisingEdge(dut.clk)
        assert dut.active.value == (records < count), count
        await clocking.reset(dut)


def test_word_unpacker(run_bench):
    run_bench()
