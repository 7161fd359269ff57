import torch

from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import corner_biased, random_words
from cee_tb.toolchain.settings import settings

PARAMETERS = {f"count{count}": {"COUNT": count, "TAG_WIDTH": 3} for count in (5, 1, 34)}


@scenario()
async def lowest_index_wins_a_tie(dut):
    shape = (300, settings()["COUNT"])
    bench = Bench(dut)
    source, expected = bench.source("s_", "tag", "values"), bench.monitor("m_", "tag", "index")

    async def traffic(idle):
        values = corner_biased(bench.rng, shape)
        # Near-equal values make ties, and make each low bit decide.
        near = values[:, :1] ^ (torch.tensor(bench.rng.integers(4, size=shape)) << torch.arange(300)[:, None] % 14)
        # Every pair of places shares the top, and every place has it alone.
        pairs = torch.combinations(torch.arange(shape[1]), with_replacement=True)
        rest = corner_biased(bench.rng, (len(pairs), shape[1])).clamp(max=32766)
        values = torch.cat([values, near, rest.scatter(1, pairs, (rest.amax(1, keepdim=True) + 1).expand(-1, 2))])
        values = values[bench.rng.permutation(len(values))]
        sent = beats(tag=random_words(len(dut.s_tag), len(values)), values=values, index=values.argmax(1))
        expected.extend(sent)
        await source.send(sent, idle)

    await stream_scenarios(bench, traffic, idles=[0, 0.3])


def test_argmax(run_bench):
    run_bench()
