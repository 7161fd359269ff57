import cocotb

from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import random_words
from cee_tb.toolchain.settings import settings

PARAMETERS = {"three": {"WIDTH": 8, "PIECES": 3}, "one": {"WIDTH": 8, "PIECES": 1}}


@scenario(10_000)
@cocotb.parametrize(back_pressure=[0, 0.5])
async def pieces_come_lowest_first(dut, back_pressure):
    bench = Bench(dut)
    bench.back_pressure = back_pressure
    source, expected = bench.source("s_", "data"), bench.sink("m_", "data")

    async def traffic(idle):
        words = [random_words(settings()["WIDTH"], settings()["PIECES"]) for _ in range(40)]
        expected.extend({"data": piece} for word in words for piece in word)
        await source.send(beats(data=words), idle)

    await stream_scenarios(bench, traffic)


def test_stream_splitter(run_bench):
    run_bench()
