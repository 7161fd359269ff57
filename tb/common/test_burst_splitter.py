import cocotb

from cee_tb.kit import clocking
from cee_tb.kit.axi.ranges import bursts, random_ranges
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.toolchain.settings import settings

PARAMETERS = {"burst4": {"WORD_WIDTH": 7, "BURST": 4}, "burst64": {"WORD_WIDTH": 58, "BURST": 64}}


def connect(dut):
    bench = Bench(dut)
    return bench, bench.source("s_", "word", "count"), bench.sink("m_", "word", "count")


@scenario(15_000)
@cocotb.parametrize(back_pressure=[0, 0.5])
async def bursts_end_on_boundaries(dut, back_pressure):
    bench, source, expected = connect(dut)
    bench.back_pressure = back_pressure

    async def traffic(idle):
        ranges = random_ranges(settings()["WORD_WIDTH"], settings()["BURST"], 60)
        expected.extend(bursts(ranges, settings()["BURST"]))
        await source.send(ranges, idle)

    await stream_scenarios(bench, traffic)


@scenario(15_000)
async def a_burst_every_cycle(dut):
    bench, source, expected = connect(dut)
    await bench.start()
    ranges = [{"word": 0, "count": count} for count in (1, 1, 128, 127, 65, 1)]
    expected.extend(bursts(ranges, settings()["BURST"]))
    cocotb.start_soon(source.send(ranges))
    await clocking.cycles(dut, len(expected) + 2)
    assert not expected


@scenario(15_000)
async def a_long_range_does_not_end_early(dut):
    bench, source, expected = connect(dut)
    burst = settings()["BURST"]
    await bench.start()
    for bit in range((4 * burst).bit_length(), len(dut.s_count) - 1):
        expected.extend(bursts([{"word": 0, "count": 8 * burst}], burst))
        await bench.interrupt(source.send([{"word": 0, "count": (1 << bit) + burst + 1}]), 6)


def test_burst_splitter(run_bench):
    run_bench()
