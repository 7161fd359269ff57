from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "4x2": {"TERMS": 4, "COUNT": 2, "TAG_WIDTH": 3},
    "1x1": {"TERMS": 1, "COUNT": 1, "TAG_WIDTH": 1},
    "32x3": {"TERMS": 32, "COUNT": 3, "TAG_WIDTH": 4},
}


@scenario()
async def exact_sums(dut):
    terms, count = settings()["TERMS"], settings()["COUNT"]
    bench = Bench(dut)
    source, expected = bench.source("s_", "tag", "values", "weights"), bench.monitor("m_", "tag", "sums")

    async def traffic(idle):
        values, weights = corner_biased(bench.rng, (150, terms)), corner_biased(bench.rng, (150, count, terms), 8)
        values[:2], weights[0], weights[1] = -32768, -128, 127  # the largest sums of each sign
        sent = beats(
            tag=bench.rng.integers(2 ** len(dut.s_tag), size=150),
            values=values,
            weights=weights.flatten(1),
            sums=(weights * values[:, None]).sum(-1),
        )
        expected.extend(sent)
        await source.send(sent, idle)

    await stream_scenarios(bench, traffic)


def test_dot_products(run_bench):
    run_bench()
