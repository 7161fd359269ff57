import torch

from cee_tb.beats import beats
from cee_tb.bench import Bench, scenario, stream_scenarios
from cee_tb.settings import settings
from cee_tb.stimulus import corner_biased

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
        values = torch.cat([values, near])[bench.rng.permutation(600)]
        sent = beats(tag=bench.rng.integers(8, size=600), values=values, index=values.argmax(1))
        expected.extend(sent)
        await source.send(sent, idle)

    await stream_scenarios(bench, traffic, idles=[0, 0.3])


def test_argmax(run_bench):
    run_bench()
