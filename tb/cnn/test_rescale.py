import random

import torch

from cee_model.cnn import integer
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {"convolution": {"LANES": 2, "SUM": 39, "SCALE": 24}, "pooling": {"LANES": 1, "SUM": 26, "SCALE": 25}}


@scenario(60_000)
async def one_rounding_of_product_and_addend(dut):
    bench, shape = Bench(dut), (200, settings()["LANES"])
    bits, scale_bits = settings()["SUM"], settings()["SCALE"]
    source, expected = bench.source("s_", "sums", "scales", "addends"), bench.monitor("m_", "values", "saturated")
    shifts = iter([0, 1, 8, 16, 22, 23, 24, 25, 32, 39])

    async def traffic(idle):
        dut.shift.value = shift = min(next(shifts, random.randint(0, 39)), bits + scale_bits - 20)
        sums, addends = (
            corner_biased(bench.rng, shape, bits) * 15 // 16,
            corner_biased(bench.rng, shape),
        )  # the total must fit
        # Most products stay in range; some are a step from a tie, so that the lowest bits decide.
        fitting = (2**38 // sums.abs().clamp(min=1)).clamp(1, 2**scale_bits - 1)
        scales = torch.tensor(bench.rng.integers(fitting + 1))
        scales[::8] = corner_biased(bench.rng, shape, scale_bits + 1)[::8].abs().clamp(max=2**scale_bits - 1)
        scales[1::4], addends[1::4] = 1, addends[1::4] >> max(0, shift - 8)
        sums[1::4] = 2**23 - (addends[1::4] << shift) % 2**24 - torch.tensor(bench.rng.integers(2, size=shape))[1::4]
        y = integer.rescale(sums, scales, addends << shift)
        sent = beats(sums=sums, scales=scales, addends=addends, values=y.value, saturated=y.saturated.any(1))
        expected.extend(sent)
        await source.send(sent, idle)

    await stream_scenarios(bench, traffic, idles=[0, 0.3] * 7)


def test_rescale(run_bench):
    run_bench()
