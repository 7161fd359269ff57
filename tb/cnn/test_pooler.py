import itertools
import random

import torch

from cee_model.cnn import integer
from cee_tb.beats import beats
from cee_tb.bench import Bench, scenario, stream_scenarios
from cee_tb.settings import settings
from cee_tb.stimulus import corner_biased

PARAMETERS = {"8-words": {"LANES": 2, "WORDS": 8}}


@scenario(40_000)
async def maxima_and_averages(dut):
    bench, modes = Bench(dut), itertools.cycle([False, True])
    source, expected = bench.source("s_", "first", "last", "padding", "data"), bench.monitor("m_", "values")

    async def traffic(idle):
        average, count = next(modes), random.choice([1, 2, 3, settings()["WORDS"]])
        reciprocal = round(2**24 / count) if average else 2**24
        dut.average.value, dut.reciprocal.value = average, reciprocal
        x = corner_biased(bench.rng, (40, count, settings()["LANES"]))
        x[0], x[1] = -32768, 32767
        x[20:] = x[20:, :1] ^ (x[20:] & 3) << torch.arange(20).view(-1, 1, 1) % 14  # so that each low bit decides
        padding = torch.tensor(bench.rng.random((40, count)) < 0.15)
        x[padding] = 0
        seen = x.masked_fill(padding[..., None], 0 if average else -32768)
        y = integer.rescale(seen.sum(1) if average else seen.amax(1), torch.tensor(reciprocal))
        expected.extend(beats(values=y.value, window=seen))
        step = torch.arange(count).repeat(40)
        sent = beats(first=step == 0, last=step == count - 1, padding=padding.flatten(), data=x.flatten(0, 1))
        await source.send(sent, idle)

    await stream_scenarios(bench, traffic, idles=[0, 0, 0.3, 0.3] * 5)


def test_pooler(run_bench):
    run_bench()
