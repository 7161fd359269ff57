"""Calibrate a float network on sample inputs, and turn it into the engine's integers."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from cee_model.arithmetic import DATA_MAX, WEIGHT_MAX
from cee_model.cnn.floating import FloatConv, FloatLayer, FloatLrn, FloatNetwork
from cee_model.cnn.lrn_table import TOLERANCE, lrn_table
from cee_model.cnn.network import (
    GATE_FRAC,
    LRN_FRAC,
    MAX_OPERAND_SHIFT,
    MAX_SCALE,
    SCALE_FRAC,
    Conv,
    Layer,
    Lrn,
    Network,
)
from cee_model.errors import InputError

HEADROOM = 2  # other inputs may reach this multiple of the calibration's peak
MAX_BIAS = (1 << 31) - 1
COPY_WEIGHT = 64  # a power of two, which makes a copy exact


def quantize(network: FloatNetwork, calibration: Tensor) -> Network:
    wanted = [_fitting_shift(HEADROOM * (peak or 1), DATA_MAX) for peak in _peaks(network, calibration)]
    for tensor, layer in reversed(list(enumerate(network.layers, 1))):
        if layer.operand:  # the engine cannot shift an addend right
            wanted[layer.operand.tensor] = min(wanted[layer.operand.tensor], wanted[tensor] + SCALE_FRAC)
    fracs, layers = wanted[:1], []
    for layer, frac in zip(network.layers, wanted[1:], strict=True):
        layers.append(_layer(layer, fracs, frac))
        fracs.append(layers[-1].frac)
    return Network(network.shape, fracs[0], tuple(layers))


def _peaks(network: FloatNetwork, calibration: Tensor) -> list[float]:
    """Each tensor's largest magnitude, taken before pooling, where the engine saturates."""
    if not len(calibration) or not calibration.isfinite().all():
        raise InputError("calibration needs at least one input, and finite values")
    peaks = [calibration.abs().max().item()] + [0.0] * len(network.layers)
    for image in calibration:
        tensors = [image.float().reshape(1, *network.shape)]
        for tensor, layer in enumerate(network.layers, 1):
            y = layer.before_pooling(tensors)
            if not y.isfinite().all():
                raise InputError(f"layer {layer.name}: its output overflows float32 on the calibration data")
            peaks[tensor] = max(peaks[tensor], y.abs().max().item())
            tensors.append(layer.pooled(y))
    return peaks


def _fitting_shift(value: float, limit: int) -> int:
    """The largest n for which value * 2^n is at most `limit`."""
    return math.floor(math.log2(limit / value))


def _layer(layer: FloatLayer, fracs: list[int], frac: int) -> Layer:
    source_frac, operand = fracs[layer.source], layer.operand
    ceiling = _frac_ceiling(layer.core, source_frac)
    core_frac = frac = min(frac, ceiling)
    if operand and operand.use == "gate":
        core_frac, frac = GATE_FRAC, fracs[operand.tensor]
        if ceiling < GATE_FRAC:
            raise InputError(f"layer {layer.name}: the gate's input is too large for {GATE_FRAC} fraction bits")
    elif operand:
        core_frac = frac = min(frac, fracs[operand.tensor] + MAX_OPERAND_SHIFT - SCALE_FRAC)
        operand = replace(operand, shift=SCALE_FRAC + frac - fracs[operand.tensor])
        if operand.shift < 0:
            raise InputError(f"layer {layer.name}: its addend is over 2^{SCALE_FRAC} times finer than its result")
    if isinstance(layer.core, FloatConv):
        core: Conv | Lrn = _conv(layer.core, source_frac, core_frac)
    else:
        core, error = lrn_table(layer.core, source_frac, core_frac)
        if error > TOLERANCE:
            raise InputError(
                f"layer {layer.name}: the LRN table must be within {TOLERANCE:.1%} of the exact factor, "
                f"and is {error:.2%} off: the factor falls too steeply or too far over the input's range"
            )
    return Layer(layer.name, layer.source, core, layer.shape, frac, layer.macs, operand, layer.relu, layer.pool)


def _frac_ceiling(core: FloatConv | FloatLrn, source_frac: int) -> int:
    """The most fraction bits that the core's result can have while its scales fit."""
    if isinstance(core, FloatLrn):
        return math.floor(math.log2(MAX_SCALE) + core.beta * math.log2(core.bias)) + source_frac - LRN_FRAC
    return _fitting_shift(_least_scales(core, source_frac).max().item() or 2.0**-SCALE_FRAC, MAX_SCALE)


def _least_scales(conv: FloatConv, source_frac: int) -> Tensor:
    """The scales at which each channel's weights and bias just fit, for a result with no fraction bits."""
    largest = conv.weight.flatten(1).abs().amax(1).double() * 2.0**-source_frac
    for_weights = largest / (COPY_WEIGHT if conv.copies else WEIGHT_MAX)
    return torch.maximum(for_weights, conv.bias.abs().double() / MAX_BIAS) * (1 << SCALE_FRAC)


def _conv(conv: FloatConv, source_frac: int, frac: int) -> Conv:
    # The weights are rounded against the integer scale, so rounding the scale adds no error.
    scale = (_least_scales(conv, source_frac) * 2.0**frac).ceil().clamp(min=1)
    per_unit = 2.0 ** (SCALE_FRAC + frac) / scale
    weight = (conv.weight * (per_unit * 2.0**-source_frac).view(-1, 1, 1, 1)).round_()
    return Conv(conv.window, conv.groups, weight.to(torch.int8), (conv.bias * per_unit).round().int(), scale.int())
