import itertools
import random

import torch

from cee_model.cnn import integer
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.cnn.stimulus import any_size
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {"8-words": {"LANES": 2, "WORDS": 8}}


@scenario(100_000)
async def maxima_and_averages(dut):
    bench, modes = Bench(dut), itertools.cycle([False, True])
    source, expected = bench.source("s_", "first", "last", "padding", "data"), bench.monitor("m_", "values")
    most = settings()["WORDS"]
    fullest = iter([most, most])

    async def traffic(idle):
        average, count = next(modes), random.choice([1, 2, 3, any_size(most), any_size(most)])
        count = next(fullest, count)
        reciprocal = round(2**24 / count) if average else 2**24
        dut.average.value, dut.reciprocal.value = average, reciprocal
        windows = min(40, 4 + 400 // count)
        x = corner_biased(bench.rng, (windows, count, settings()["LANES"]))
        x[0], x[1] = -32768, 32767
        x[20:] = x[20:, :1] ^ (x[20:] & 3) << torch.arange(len(x[20:])).view(-1, 1, 1) % 14  # each low bit decides
        padding = torch.tensor(bench.rng.random((windows, count)) < 0.15)
        x[padding] = 0
        seen = x.masked_fill(padding[..., None], 0 if average else -32768)
        y = integer.rescale(seen.sum(1) if average else seen.amax(1), torch.tensor(reciprocal))
        expected.extend(beats(values=y.value, window=seen))
        step = torch.arange(count).repeat(windows)
        sent = beats(first=step == 0, last=step == count - 1, padding=padding.flatten(), data=x.flatten(0, 1))
        await source.send(sent, idle)

    await stream_scenarios(bench, traffic, idles=[0, 0, 0.3, 0.3] * 5)


def test_pooler(run_bench):
    run_bench()
