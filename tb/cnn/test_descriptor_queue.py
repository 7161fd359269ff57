from cee_tb.kit import clocking
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stepping import cycle
from cee_tb.kit.stimulus import random_words
from cee_tb.toolchain.settings import settings

PARAMETERS = {"small": {"WIDTH": 8, "DEPTH": 4}}


def queue_on(bench):
    source, expected = bench.source("s_", "data"), bench.sink("m_", "data")

    async def traffic(idle, count=30):
        for word in random_words(settings()["WIDTH"], count):
            while len(expected) == settings()["DEPTH"]:
                await cycle(bench.dut)
            expected.append({"data": word})
            await source.send(expected[-1:], idle)

    return traffic, expected


@scenario(20_000)
async def keeps_order(dut):
    bench = Bench(dut)
    bench.back_pressure = 0.5
    await stream_scenarios(bench, queue_on(bench)[0])


@scenario(1_000)
async def holds_its_depth_and_gives_a_word_every_second_cycle(dut):
    bench, depth = Bench(dut), settings()["DEPTH"]
    (traffic, expected), bench.back_pressure = queue_on(bench), 1
    await bench.start()
    await traffic(0, depth)
    await clocking.cycles(dut, 3)
    assert dut.m_valid.value, "it must not wait for ready"
    bench.back_pressure = 0
    await clocking.cycles(dut, 2 * depth + 1)
    assert not expected


def test_descriptor_queue(run_bench):
    run_bench()
