"""The tensor arithmetic against the same formulas in Python's exact integers and fractions."""

import math
from fractions import Fraction

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cee_model import arithmetic

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)
data = st.integers(-32768, 32767) | st.sampled_from([-32768, 32767]) | st.integers(-8, 8)
weights = st.integers(-128, 127) | st.sampled_from([-128, 127])


def ints(values):
    return torch.tensor(values, dtype=torch.int32)


def rounded(value, bits):
    return math.floor(Fraction(value) / 2**bits + Fraction(1, 2))


def clamped(value):
    return max(-32768, min(32767, value)), not -32768 <= value <= 32767


def pair(result):
    return result.value.item(), result.saturated.item()


@quick
@given(st.integers(-(2**40), 2**40), st.integers(0, 15))
@example(-3, 1)
@example(1, 1)
def test_rounding_sends_ties_up(value, bits):
    assert arithmetic.round_shift(torch.tensor(value), bits) == rounded(value, bits)


@quick
@given(st.lists(data, min_size=1, max_size=24), st.tuples(weights, weights, weights), data, st.data())
def test_convolution(x, taps, bias, draws):
    dilation, frac = draws.draw(st.integers(1, 16)), draws.draw(st.integers(0, 7))
    left, right = arithmetic.neighbours(ints(x), dilation)
    result = arithmetic.mac(left, ints(x), right, ints(taps), ints(bias), frac)
    at = dict(enumerate(x))
    sums = [sum(w * at.get(i + k * dilation, 0) for k, w in enumerate(taps, -1)) for i in at]
    actual = list(zip(result.value.tolist(), result.saturated.tolist(), strict=True))
    assert actual == [clamped(rounded(total, frac) + bias) for total in sums]


@pytest.mark.parametrize("frac", range(6, 13))
def test_sigmoid_on_every_input(frac):
    def expected(v):
        if abs(v) > 4 * 2**frac:
            return 256 if v > 0 else 0
        return round(256 / (1 + math.exp(-(min(v // 2 ** (frac - 6), 255) + 0.5) / 64)))

    inputs = list(range(-32768, 32768))
    assert torch.equal(arithmetic.sigmoid(ints(inputs), frac), ints([expected(v) for v in inputs]))


@quick
@given(data, data, st.integers(0, 256))
def test_gates(x, c, s):
    exact = {
        "highway": x + rounded(s * (c - x), 8),
        "input": c + rounded(s * (x - c), 8),
        "glu": x + rounded(s * c, 8),
    }
    for kind, value in exact.items():
        assert pair(arithmetic.gate(kind, ints(x), ints(c), ints(s))) == clamped(value)
    assert all(min(x, c) <= exact[kind] <= max(x, c) for kind in ("highway", "input"))


@quick
@given(st.lists(st.tuples(data, weights), min_size=1), data, st.integers(0, 15))
@example([(32767, 127)] * 2048 + [(1, 1)] + [(32767, -127)] * 2048, 0, 0)
def test_classifier_sums_are_exact(terms, bias, frac):
    y, weight = zip(*terms, strict=True)
    result = arithmetic.classify(ints([y]), ints([weight]), ints([bias]), frac)
    assert pair(result) == clamped(rounded(sum(v * w for v, w in terms), frac) + bias)


@quick
@given(
    st.floats(-600, 600, width=32) | st.floats(allow_nan=False, allow_infinity=False, width=32),
    st.integers(6, 12),
)
@example(-1.5 / 64, 6)
def test_quantization(value, frac):
    expected = clamped(rounded(Fraction(value) * 2**frac, 0))
    assert pair(arithmetic.quantize(torch.tensor(value), frac)) == expected
