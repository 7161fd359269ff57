"""The hardware's integer arithmetic, one function for each RTL block.

Tensors are int32 or wider, and hold int16 data or int8 weights.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import pad

Gate = Literal["highway", "input", "glu"]

DATA_MIN, DATA_MAX = -32768, 32767
WEIGHT_MIN, WEIGHT_MAX = -128, 127
SIGMOID_FRAC = 8


@dataclass(frozen=True)
class Clamped:
    """An int16 result, and what it was before saturation."""

    value: Tensor
    exact: Tensor

    @property
    def saturated(self) -> Tensor:
        return self.value != self.exact

    @property
    def any_saturated(self) -> Tensor:
        """Along the last axis. Far quicker than `saturated.any`."""
        return (self.exact.amin(-1) < DATA_MIN) | (self.exact.amax(-1) > DATA_MAX)


def saturate(v: Tensor) -> Clamped:
    return Clamped(v.clamp(DATA_MIN, DATA_MAX).int(), v)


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
    return _sigmoid_of_every_value(data_frac).index_select(0, (v - DATA_MIN).flatten()).view(v.shape)


@cache
def _sigmoid_of_every_value(data_frac: int) -> Tensor:
    v, limit = torch.arange(DATA_MIN, DATA_MAX + 1), 4 << data_frac
    k = (v >> (data_frac - 6)).clamp(max=255)
    table = torch.round(256 * torch.sigmoid((k.double() + 0.5) / 64)).int()
    return table.masked_fill(v > limit, 256).masked_fill(v < -limit, 0)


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
