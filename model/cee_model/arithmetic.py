"""The hardware's integer arithmetic, one function for each RTL block.

Tensors are int32 or wider, and hold int16 data or int8 weights.
"""

from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

Gate = Literal["highway", "input", "glu"]

DATA_MIN, DATA_MAX = -32768, 32767
WEIGHT_MIN, WEIGHT_MAX = -128, 127
SIGMOID_FRAC = 8

# T(k) for k = -256 .. 255, between the constant tails.
_SIGMOID_TABLE = torch.round(256 * torch.sigmoid((torch.arange(-256, 256).double() + 0.5) / 64)).int()


class Clamped(NamedTuple):
    """An int16 result, and where saturation changed it."""

    value: Tensor
    saturated: Tensor


def saturate(v: Tensor) -> Clamped:
    value = v.clamp(DATA_MIN, DATA_MAX)
    return Clamped(value.int(), value != v)


def round_shift(v: Tensor, bits: int) -> Tensor:
    """floor(v / 2^bits + 1/2): ties go up."""
    return (v + (1 << bits >> 1)) >> bits


def neighbours(x: Tensor, dilation: int) -> tuple[Tensor, Tensor]:
    """x[i-d] and x[i+d] along the last axis, zero outside the token."""
    padded = pad(x, (dilation, dilation))
    return padded[..., : x.shape[-1]], padded[..., 2 * dilation :]


def mac(left: Tensor, x: Tensor, right: Tensor, taps: Tensor, bias: Tensor, weight_frac: int) -> Clamped:
    total = taps[0] * left + taps[1] * x + taps[2] * right
    return saturate(round_shift(total, weight_frac) + bias)


def sigmoid(v: Tensor, data_frac: int) -> Tensor:
    """The table sigmoid, in 256ths."""
    limit = 4 << data_frac
    inside = _SIGMOID_TABLE[(v >> (data_frac - 6)).clamp(-256, 255) + 256]
    return inside.masked_fill(v > limit, 256).masked_fill(v < -limit, 0)


def gate(kind: Gate, x: Tensor, conv: Tensor, opening: Tensor) -> Clamped:
    """Mix a layer's input and its convolution. `opening` is the sigmoid's output."""
    base, other = (conv, x) if kind == "input" else (x, conv)
    step = other if kind == "glu" else other - base
    return saturate(base + round_shift(opening * step, SIGMOID_FRAC))


def classify(y: Tensor, weight: Tensor, bias: Tensor, fc_frac: int) -> Clamped:
    # float64 holds these sums exactly (they stay far below 2^53) and has a fast matrix product.
    total = (y.double() @ weight.double().T).long()
    return saturate(round_shift(total, fc_frac) + bias)


def quantize(values: Tensor, frac: int) -> Clamped:
    """Floats to int16 with `frac` fraction bits, rounded as the hardware rounds."""
    return saturate(torch.floor(values.double() * 2**frac + 0.5))
