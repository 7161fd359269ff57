"""Rounds a convolution's weights to int8, and makes up for the error that an average input would see."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from cee_model.arithmetic import WEIGHT_MAX
from cee_model.cnn.equalization import by_output
from cee_model.cnn.graph import Conv

LARGEST_CORRECTION = 0.1  # of the layer's median bias, so that the answer to a blank input stays what it was


@dataclass(frozen=True)
class Rounded:
    core: Conv
    unit: Tensor  # what the last bit of each output's sum is worth
    correction: Tensor  # to add to the bias, in those units


def round_weights(
    conv: Conv, steps: Tensor, gain: Tensor, bias: Tensor, least: Tensor, means: Tensor | None
) -> Rounded:
    """`steps` is what each input channel's last bit is worth, and `means` is `[in channels, taps]`.

    Each output takes the finest unit, from `least` up, at which its weights fit.
    """
    exact = conv.weight.flatten(2) * by_output(conv, steps / steps.max()).float()[..., None]
    gain, largest = gain * steps.max(), torch.finfo(torch.float32).max
    unit = (exact.amax((1, 2)).maximum(-exact.amin((1, 2))) * gain.abs() / WEIGHT_MAX).maximum(least)
    exact *= (gain / unit).clamp(-largest, largest).float()[:, None, None]
    rounded = _keeping_sums(exact) if exact.shape[1] == 1 else exact.round()
    correction = torch.zeros_like(unit)
    if means is not None:
        lost = exact.sub_(rounded).reshape(conv.groups, len(exact) // conv.groups, -1)
        limit = LARGEST_CORRECTION * (bias / unit).abs().median()
        typical = (means / steps[:, None]).float().view(conv.groups, -1, 1)
        correction = (lost @ typical).flatten().double().clamp(-limit, limit)
    return Rounded(
        replace(conv, weight=rounded.to(torch.int8).reshape(conv.weight.shape).contiguous()), unit, correction
    )


def _keeping_sums(exact: Tensor) -> Tensor:
    """Rounds a depthwise kernel's closest calls the other way until its sum is right: neighbouring pixels are alike."""
    rounded = exact.round()
    lost = exact - rounded
    missing = lost.sum(-1, keepdim=True).round()
    rank = (lost * missing.sign()).argsort(dim=-1, descending=True, stable=True).argsort(dim=-1)
    return (rounded + missing.sign() * (rank < missing.abs())).clamp(-WEIGHT_MAX, WEIGHT_MAX)
