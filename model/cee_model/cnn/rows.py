"""The integer constants of Softmax and LayerNorm, which work on a *row*: the channels of one pixel.

Both reduce a row to a total, and split that into mantissa * 4^exponent / 2^14. The mantissa, from 2^13 to 2^15, goes
through the top two octaves of the layer's table.
"""

import math
from typing import Any

import torch
from torch import Tensor

from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_model.cnn.tables import tabulate

PROBABILITY_FRAC = 15
EXPONENT_FRAC = 11  # of a Softmax's exponent, and at most that of a LogSoftmax's result
MAX_EPSILON = (1 << 32) - 1
LEAST_MANTISSA = 1 << 13


def softmax_fields(source_frac: float, frac: int = EXPONENT_FRAC) -> dict[str, Any]:
    """A layer's fields. `frac` is for a LogSoftmax, whose result has that many fraction bits."""

    def exp_and_log(z: Tensor) -> Tensor:
        logarithm = (z / DATA_MAX).log() * 2.0**frac
        return logarithm.where(z >= LEAST_MANTISSA, (z.clamp(max=0) / 2.0**frac).exp() * DATA_MAX)

    # Beyond a gain of 2^16 any difference reaches the lower bound.
    gain = min(2.0 ** (frac - source_frac), 2.0**16)
    shift = min(16 - math.ceil(math.log2(gain)), 63)
    return _fields(round(gain * 2**shift), shift) | {
        "low": DATA_MIN + 1,  # reaching it is routine, and this way it is not reported as saturation
        "table": tabulate(exp_and_log),
        "row_constant": round(math.log(4) * 2.0**frac),
    }


def normalized_frac(channels: int) -> int:
    """The fraction bits of a LayerNorm's value before its gain, which is below the root of the row's length."""
    return math.floor(math.log2(DATA_MAX / math.sqrt(channels)))


def finest_layer_norm_source(channels: int, epsilon: float) -> int:
    """The most fraction bits that a LayerNorm's input can have while its epsilon fits."""
    return math.floor(math.log2(MAX_EPSILON / (channels * max(epsilon, 1e-300))) / 2)


def layer_norm_fields(channels: int, epsilon: float, source_frac: float) -> dict[str, Any]:
    """A layer's fields, except for its `lines`."""
    height = math.sqrt(channels) * 2.0 ** (normalized_frac(channels) + 6)
    return _fields(1, 0) | {
        "table": tabulate(lambda mantissa: height / mantissa.clamp(min=LEAST_MANTISSA).sqrt()),
        "row_constant": max(round(channels * epsilon * 4.0**source_frac), 1),
    }


def _fields(scale: int, shift: int) -> dict[str, Any]:
    return {"bias": torch.tensor([0]), "scale": torch.tensor([scale]), "shift": torch.tensor([shift])}
