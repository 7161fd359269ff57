import random

import cocotb

from cee_tb.kit import clocking
from cee_tb.kit.bench import Bench, scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {"small": {"OFFSET": 5, "WORD_WIDTH": 7}, "shipped": {"OFFSET": 27, "WORD_WIDTH": 26}}


@scenario(40_000)
async def only_allowed_ranges_pass(dut):
    bench, top = Bench(dut), 2 ** settings()["OFFSET"]
    source, expected = bench.source("s_", "offset", "count"), bench.sink("m_", "word", "count")
    await bench.start()
    for _ in range(80):
        (first, end), base = sorted(random.sample(range(top), 2)), random.getrandbits(settings()["WORD_WIDTH"])
        dut["from"].value, dut.to.value, dut.base.value = first, end, base
        bench.back_pressure = random.choice([0, 0.5])
        good = [(first, end - first), *(sorted(random.sample(range(first, end + 1), 2)) for _ in range(4))]
        good[1:] = [(start, stop - start) for start, stop in good[1:]]
        bad = [(first, end - first + 1), (end - 1, 2), (top - 1, top - 1), (random.randrange(end, top), 1)]
        bad += [(first - 1, 1), (random.randrange(first), 1)] if first else []
        sent = [{"offset": at, "count": count, "word": base + at} for at, count in [*good, random.choice(bad), good[0]]]
        expected.extend(sent[:-2])
        await source.send(sent[:-2], random.choice([0, 0.3]))
        await clocking.cycles(dut, 2)
        assert not dut.violation.value
        sending = cocotb.start_soon(source.send(sent[-2:]))
        await bench.finish()
        await bench.until(dut.violation)
        assert not sending.done()
        sending.cancel()
        await clocking.reset(dut)
        source.rest()


@scenario(100)
async def a_range_is_offered_before_the_mover_is_ready(dut):
    bench = Bench(dut)
    dut["from"].value, dut.to.value, dut.base.value, dut.m_ready.value = 0, 8, 16, 0
    source = bench.source("s_", "offset", "count")
    await bench.start()
    await source.send([{"offset": 3, "count": 2}])
    await clocking.cycles(dut, 2)
    assert (dut.m_valid.value, dut.m_word.value, dut.m_count.value, dut.s_ready.value) == (1, 19, 2, 0)


def test_arena_guard(run_bench):
    run_bench()
