import torch
from cocotb.triggers import Timer

from cee_model import arithmetic
from cee_tb.kit.beats import difference, drive
from cee_tb.kit.bench import Bench, scenario
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "mac": {"COUNT": 2, "WIDTH": 26, "SHIFT": 6},
    "no-shift": {"COUNT": 1, "WIDTH": 16, "SHIFT": 0},
    "logits": {"COUNT": 3, "WIDTH": 34, "SHIFT": 15},
}


@scenario()
async def ties_rails_and_random_sums(dut):
    count, width, shift = (settings()[name] for name in ("COUNT", "WIDTH", "SHIFT"))
    rng, half = Bench(dut).rng, 1 << shift >> 1
    # Each side of the tie around zero, both rails, and every power of two.
    wholes = [0, *(sign * 2**bit + step for sign in (1, -1) for bit in range(width) for step in (-1, 0))]
    low, high = -(2 ** (width - 1)), 2 ** (width - 1) - 1
    edges = [(whole << shift) + half + step for whole in wholes for step in (-1, 0, 1)]
    edges = torch.tensor([edge for edge in edges if low <= edge <= high] + [low, high])
    lanes = [edges[rng.permutation(len(edges))] for _ in range(count)]
    unbiased = torch.cat([torch.stack(lanes, 1), corner_biased(rng, (500, count), width)])
    biases = corner_biased(rng, unbiased.shape)
    # The same edges again, reached with a bias.
    biased = (unbiased - (biases.long() << shift)).clamp(low, high)
    for sums, bias in zip([*unbiased, *biased, *unbiased], [*0 * biases, *biases, *biases], strict=True):
        drive(dut.sums, sums.tolist())
        drive(dut.biases, bias.tolist())
        await Timer(1, "ns")
        expected = arithmetic.saturate(arithmetic.round_shift(sums, shift) + bias)
        for signal, value in ((dut.values, expected.value), (dut.saturated, expected.saturated)):
            wrong = difference(value.tolist(), int(signal.value), len(signal))
            assert wrong is None, f"{signal._name} of {sums.tolist()} and {bias.tolist()}, {wrong}"


def test_round_saturate(run_bench):
    run_bench()
