from cee_model import arithmetic
from cee_tb.kit.beats import adding, token_beats
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    f"lanes{lanes}-dilation{dilation}": {"LANES": lanes, "DILATION": dilation}
    for lanes, dilation in [(2, 5), (1, 16), (4, 4), (32, 1), (8, 3), (1, 1), (4, 2), (32, 5)]
}


def window_beats(bench, beats_in_token):
    lanes, dilation = settings()["LANES"], settings()["DILATION"]
    x = corner_biased(bench.rng, (1, beats_in_token * lanes))
    left, right = arithmetic.neighbours(x, dilation)
    plain = token_beats(lanes, data=x, left=left, centre=x, right=right)
    return adding(plain, flags=bench.rng.integers(4, size=len(plain)))


def connect(dut):
    bench = Bench(dut)
    source = bench.source("s_", "last", "flags", "data")
    return bench, source, bench.monitor("m_", "last", "flags", "left", "centre", "right")


@scenario()
async def windows_stop_at_token_edges(dut):
    bench, source, expected = connect(dut)

    async def traffic(idle):
        # From one beat, where the dilation may pass the length, to well over twice the reach.
        lengths = bench.rng.choice([1, 1, 2, 3, 4, 7, 20, 35], 15)
        sent = [beat for length in lengths for beat in window_beats(bench, length)]
        expected.extend(sent)
        await source.send(sent, idle)

    await stream_scenarios(bench, traffic)


@scenario()
async def a_finished_token_does_not_wait_for_the_next(dut):
    bench, source, expected = connect(dut)
    await bench.start()
    first, second = window_beats(bench, 20), window_beats(bench, 20)
    expected.extend(first)
    await source.send([*first, second[0]])
    await bench.finish()
    expected.extend(second)
    await source.send(second[1:])
    await bench.finish()


def test_input_mapping_buffer(run_bench):
    run_bench()
