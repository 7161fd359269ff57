"""Calibrate a float network on sample inputs, and turn it into the engine's integers."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from cee_model.arithmetic import DATA_MAX, WEIGHT_MAX
from cee_model.cnn import fidelity
from cee_model.cnn.equalization import extra_bits
from cee_model.cnn.floating import FloatConv, FloatLayer, FloatLrn, FloatNetwork
from cee_model.cnn.inputs import Inputs
from cee_model.cnn.lrn_table import TOLERANCE, lrn_table
from cee_model.cnn.network import (
    GATE_FRAC,
    LRN_FRAC,
    MAX_OPERAND_SHIFT,
    MAX_SCALE,
    SCALE_FRAC,
    Conv,
    Frac,
    Layer,
    Lrn,
    Network,
)
from cee_model.cnn.peaks import find_outliers, measure_peaks
from cee_model.errors import InputError

HEADROOM = 2  # other inputs may reach this multiple of the calibration's peak
MAX_BIAS = (1 << 31) - 1
COPY_WEIGHT = 64  # a power of two, which makes a copy exact
HARMLESS_ERROR = 0.05  # outliers stay in the calibration if the other inputs' error is no more than this


@dataclass(frozen=True)
class Calibrated:
    network: Network
    outliers: list[int]  # the calibration inputs that were left out


def quantize(network: FloatNetwork, calibration: Inputs | Tensor) -> Network:
    return calibrate(network, calibration).network


def calibrate(network: FloatNetwork, data: Inputs | Tensor) -> Calibrated:
    """Makes room for all of `data`, unless room for a few outliers would ruin the results of the rest."""
    by_channel, by_input = measure_peaks(network, data)
    outliers = find_outliers(by_input)
    if not outliers.any():
        return Calibrated(_quantized(network, by_channel), [])
    narrow = _quantized(network, measure_peaks(network, data, left_out=outliers)[0])
    ordinary = fidelity.sample(data, (~outliers).nonzero().flatten())
    with suppress(InputError):  # a gate or an LRN may have no format wide enough for the outliers
        wide = _quantized(network, by_channel)
        wide_error, narrow_error = (fidelity.measure(network, each, ordinary).errors.max() for each in (wide, narrow))
        if wide_error <= HARMLESS_ERROR or wide_error <= 2 * narrow_error:
            return Calibrated(wide, [])
    return Calibrated(narrow, outliers.nonzero().flatten().tolist())


def outline(network: FloatNetwork) -> Network:
    """The network's shapes with no values: enough to check the engine's limits and to predict its cycles."""

    def hollow(core: FloatConv | FloatLrn) -> Conv | Lrn:
        zero = torch.zeros((), dtype=torch.int8)
        if isinstance(core, FloatLrn):
            return Lrn(core.size // 2, zero, zero)
        return Conv(core.window, core.groups, zero.expand(core.weight.shape), zero, zero)

    return Network(network.shape, 0, tuple(_like(layer, hollow(layer.core), 0) for layer in network.layers))


def _like(layer: FloatLayer, core: Conv | Lrn, frac: Frac) -> Layer:
    return Layer(layer.name, layer.source, core, layer.shape, frac, layer.macs, layer.operand, layer.relu, layer.pool)


@dataclass(frozen=True)
class _Format:
    """A tensor's fraction bits."""

    shared: int
    extra: Tensor  # for each channel

    @property
    def frac(self) -> Tensor:
        return (self.shared + self.extra).view(-1, 1, 1)


def _quantized(network: FloatNetwork, peaks: list[Tensor]) -> Network:
    wanted = [_fitting_shift(HEADROOM * (peak.max().item() or 1), DATA_MAX) for peak in peaks]
    for tensor, layer in reversed(list(enumerate(network.layers, 1))):
        if layer.operand:  # the engine cannot shift an addend right
            wanted[layer.operand.tensor] = min(wanted[layer.operand.tensor], wanted[tensor] + SCALE_FRAC)
    formats, layers = list(map(_Format, wanted, extra_bits(network, peaks))), []
    for tensor, layer in enumerate(network.layers, 1):
        quantized, formats[tensor] = _layer(layer, formats, formats[tensor])
        layers.append(quantized)
    return Network(network.shape, formats[0].frac, tuple(layers))


def _fitting_shift(value: float, limit: int) -> int:
    """The largest n for which value * 2^n is at most `limit`."""
    return math.floor(math.log2(limit / value))


def _layer(layer: FloatLayer, formats: list[_Format], wanted: _Format) -> tuple[Layer, _Format]:
    """The layer, and its output's format, which is coarser than `wanted` where the engine needs that."""
    source, operand = formats[layer.source], layer.operand
    gated = operand and operand.use == "gate"
    rescaled = _Format(GATE_FRAC, torch.zeros_like(wanted.extra)) if gated else wanted
    shared = min(rescaled.shared, _frac_ceiling(layer.core, source, rescaled.extra))
    if gated and shared < GATE_FRAC:
        raise InputError(f"layer {layer.name}: the gate's input is too large for {GATE_FRAC} fraction bits")
    if operand and not gated:
        shared = min(shared, formats[operand.tensor].shared + MAX_OPERAND_SHIFT - SCALE_FRAC)
        if (shift := SCALE_FRAC + shared - formats[operand.tensor].shared) < 0:
            raise InputError(f"layer {layer.name}: its addend is over 2^{SCALE_FRAC} times finer than its result")
        layer = replace(layer, operand=replace(operand, shift=shift))
    rescaled = replace(rescaled, shared=shared)
    if isinstance(layer.core, FloatConv):
        core: Conv | Lrn = _conv(layer.core, source, rescaled)
    else:
        core, error = lrn_table(layer.core, source.shared, shared)
        if error > TOLERANCE:
            raise InputError(
                f"layer {layer.name}: the LRN table must be within {TOLERANCE:.1%} of the exact factor, "
                f"and is {error:.2%} off: the factor falls too steeply or too far over the input's range"
            )
    output = formats[operand.tensor] if operand and gated else rescaled
    return _like(layer, core, output.frac), output


def _frac_ceiling(core: FloatConv | FloatLrn, source: _Format, extra: Tensor) -> int:
    """The most fraction bits that the channels of the core's result can share while its scales fit."""
    if isinstance(core, FloatLrn):
        return math.floor(math.log2(MAX_SCALE) + core.beta * math.log2(core.bias)) + source.shared - LRN_FRAC
    return _fitting_shift((_least_scales(core, source) * 2**extra).max().item() or 2.0**-SCALE_FRAC, MAX_SCALE)


def _steps(conv: FloatConv, source: _Format) -> Tensor:
    """What one unit of the input is worth under each weight: `[out channels, in channels / groups]`."""
    return conv.by_output(2**-source.frac)


def _least_scales(conv: FloatConv, source: _Format) -> Tensor:
    """The scales at which each channel's weights and bias just fit, for a result with no fraction bits."""
    largest = (conv.weight.abs().amax((2, 3)) * _steps(conv, source)).amax(1)
    for_weights = largest / (COPY_WEIGHT if conv.copies else WEIGHT_MAX)
    return torch.maximum(for_weights, conv.bias.abs().double() / MAX_BIAS) * (1 << SCALE_FRAC)


def _conv(conv: FloatConv, source: _Format, result: _Format) -> Conv:
    # The weights are rounded against the integer scale, so rounding the scale adds no error.
    units = 2 ** result.frac.flatten()
    scale = (_least_scales(conv, source) * units).ceil().clamp(min=1)
    per_unit = (1 << SCALE_FRAC) * units / scale
    weight = (conv.weight * (per_unit[:, None] * _steps(conv, source))[..., None, None]).round_()
    return Conv(conv.window, conv.groups, weight.to(torch.int8), (conv.bias * per_unit).round().int(), scale.int())
