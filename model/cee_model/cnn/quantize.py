"""Calibrate a float network on sample inputs, and turn it into the engine's integers."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any

import torch
from torch import Tensor

from cee_model import arithmetic
from cee_model.arithmetic import DATA_MAX, DATA_MIN, WEIGHT_MAX
from cee_model.cnn import fidelity, rows
from cee_model.cnn.attention import with_copies
from cee_model.cnn.cores import Tensors
from cee_model.cnn.curves import curve_fields
from cee_model.cnn.equalization import by_channel
from cee_model.cnn.floating import Clip, Curve, FloatLayer, FloatNetwork, Slopes
from cee_model.cnn.formats import Fracs, choose_formats
from cee_model.cnn.graph import Conv, LayerNorm, Product, Softmax, Step
from cee_model.cnn.inputs import Data, sample
from cee_model.cnn.masks import masked_scores
from cee_model.cnn.network import (
    GUARD,
    MAX_BIAS,
    MAX_SCALE,
    MAX_SHIFT,
    SEGMENTS,
    SLOPE_FRAC,
    Layer,
    Lines,
    Network,
)
from cee_model.cnn.peaks import Peaks, find_outliers, measure_peaks, rescaled_name, survey
from cee_model.cnn.weights import round_weights
from cee_model.errors import InputError

__all__ = ["Calibrated", "calibrate", "measure_peaks", "outline", "quantize", "quantized"]

HARMLESS_ERROR = 0.05  # outliers stay in the calibration if the other inputs' error is no more than this

Fields = dict[str, Any]  # some of a Layer's


@dataclass(frozen=True)
class Calibrated:
    network: Network
    outliers: list[int]  # the calibration inputs that were left out


def quantize(network: FloatNetwork, calibration: Data) -> Network:
    return calibrate(network, calibration).network


def calibrate(network: FloatNetwork, data: Data) -> Calibrated:
    """Makes room for all of `data`, unless room for a few outliers would ruin the results of the rest."""
    whole = survey(network, data)
    outliers = find_outliers(whole.by_input)
    if not outliers.any():
        return Calibrated(quantized(network, whole.peaks, means=whole.means), [])
    rest = survey(network, data, left_out=outliers)
    narrow = quantized(network, rest.peaks, means=rest.means)
    ordinary = sample(data, (~outliers).nonzero().flatten())
    with suppress(InputError):  # the engine may have no formats wide enough for the outliers
        wide = quantized(network, whole.peaks, means=rest.means)
        wide_error, narrow_error = (fidelity.measure(network, each, ordinary).errors.max() for each in (wide, narrow))
        if wide_error <= HARMLESS_ERROR or wide_error <= 2 * narrow_error:
            return Calibrated(wide, [])
    return Calibrated(narrow, outliers.nonzero().flatten().tolist())


def quantized(
    network: FloatNetwork, peaks: Peaks, fixed: Mapping[str, int] | None = None, means: Tensors | None = None
) -> Network:
    """`peaks` come from `measure_peaks`, at any length of sequence. `fixed` gives some tensors' fraction bits.

    With a Survey's `means`, the biases make up for the rounding of the weights.
    """
    network = with_copies(network)
    peaks = {layer.name: peaks[layer.sources[0]] for layer in network.layers if layer.name not in peaks} | peaks
    fracs = choose_formats(network, peaks, fixed or {})
    bounds = {name: {"low": -WEIGHT_MAX, "high": WEIGHT_MAX} for name in network.narrow}
    bounds |= {name: {"low": DATA_MIN + 1} for name in masked_scores(network)}  # not reported as saturation
    found = {layer.name: _fields(layer, fracs, (means or {}).get(layer.name)) for layer in network.layers}
    return Network(
        inputs=network.inputs,
        layers=tuple(_like(layer, found[layer.name] | bounds.get(layer.name, {})) for layer in network.layers),
        outputs=network.outputs,
        constants={name: _int16(x, fracs[name]).short() for name, x in network.constants.items()},
        fracs={name: fracs[name] for name in network.shapes},
    )


def outline(network: FloatNetwork) -> Network:
    """The network's shapes with no values: enough to check the engine's limits and to predict its cycles."""
    network = with_copies(network)
    return Network(
        inputs=network.inputs,
        layers=tuple(_like(layer, _hollow_fields(layer)) for layer in network.layers),
        outputs=network.outputs,
        constants={name: _hollow(*x.shape, dtype=torch.int16) for name, x in network.constants.items()},
        fracs=dict.fromkeys(network.shapes, 0),
    )


def _hollow(*shape: int, dtype: torch.dtype = torch.int64) -> Tensor:
    return torch.zeros((), dtype=dtype).expand(shape)


def _hollow_fields(layer: FloatLayer) -> Fields:
    core, channels, by_row = layer.core, layer.shape[0], isinstance(layer.core, Softmax | LayerNorm)
    found: Fields = dict.fromkeys(("bias", "scale", "shift"), _hollow(1 if by_row else _scales(layer)))
    if isinstance(core, Conv):
        found["core"] = replace(core, weight=_hollow(*core.weight.shape, dtype=torch.int8))
    if by_row or isinstance(layer.activation, Curve):
        found["table"] = Lines(_hollow(SEGMENTS), _hollow(SEGMENTS))
    if isinstance(core, LayerNorm) or isinstance(layer.activation, Slopes):
        found["lines"] = Lines(_hollow(channels), _hollow(channels))
    return found


def _like(step: Step, found: Fields) -> Layer:
    return Layer(**{field.name: getattr(step, field.name) for field in fields(Step)} | found)


def _int16(values: Tensor, frac: Tensor) -> Tensor:
    return arithmetic.quantize(values.double() * 2**frac, 0).value.long()


def _fields(layer: FloatLayer, fracs: Fracs, means: Tensor | None) -> Fields:
    source, frac = fracs[layer.sources[0]].min().item(), fracs[layer.name].flatten()
    if isinstance(layer.core, Softmax):
        return rows.softmax_fields(source, int(frac[0]) if layer.core.log else rows.EXPONENT_FRAC)
    if isinstance(layer.core, LayerNorm):
        slope = layer.gain * 2 ** (frac - rows.normalized_frac(len(frac)) + SLOPE_FRAC)
        lines = Lines(_int16(layer.bias, frac), slope.round().long())
        return rows.layer_norm_fields(len(frac), layer.core.epsilon, source) | {"lines": lines}
    return _linear(layer, fracs, means) | _activation(layer, fracs)


def _linear(layer: FloatLayer, fracs: Fracs, means: Tensor | None) -> Fields:
    """The sums count in a `unit` for each channel and phase, which the scale and the shift turn into the result's."""
    core, found, result = layer.core, Fields(), _by_phase(layer, fracs[rescaled_name(layer)])
    gain, bias = layer.gain.double(), layer.bias.double()
    least = (bias.abs() / MAX_BIAS).clamp(min=torch.finfo(torch.float64).tiny)  # the unit at which the bias just fits
    if isinstance(core, Conv):
        rounded = round_weights(core, 2 ** -fracs[layer.sources[0]].flatten(), gain, bias, least, means)
        found["core"], unit, bias = rounded.core, rounded.unit, bias + rounded.correction * rounded.unit
    else:
        unit = gain * _by_phase(layer, 2 ** -_sum_frac(layer, fracs))
    operand = _by_phase(layer, fracs[layer.operand.tensor]) if layer.operand else None
    if layer.operand and operand is not None and layer.operand.use == "multiply":
        scale, shift = torch.ones_like(unit), (operand - unit.log2() - result).round().clamp(max=MAX_SHIFT)
    else:
        unit = unit.abs().maximum(least).copysign(unit)
        scale, shift = _split(unit * 2**result)
        if operand is not None:
            found["align"] = GUARD + int((result - operand)[0])
            if found["align"] < 0:
                raise InputError(f"layer {layer.name}: its addend is over 2^{GUARD} times finer than its result")
    bias = (bias / unit).round().clamp(-MAX_BIAS, MAX_BIAS)
    return found | {"bias": bias.long(), "scale": scale.long(), "shift": shift.long()}


def _scales(layer: FloatLayer) -> int:
    """How many a linear layer has. With just one, attention's scores serve any number of keys."""
    scores = isinstance(layer.core, Product) and layer.core.role == "keys"
    return layer.gain.numel() if scores else layer.shape[0] * layer.phases


def _by_phase(layer: FloatLayer, values: Tensor) -> Tensor:
    return values.flatten(1).expand(layer.shape[0], layer.phases).flatten()[: _scales(layer)]


def _sum_frac(layer: FloatLayer, fracs: Fracs) -> Tensor:
    """Of a core that has no weights."""
    source = torch.cat([fracs[name] for name in layer.sources])
    if not isinstance(layer.core, Product):
        return by_channel(layer, source)
    other = fracs[layer.core.other]
    return source[:1] + (other[:1] if layer.core.role == "keys" else other)


def _split(factor: Tensor) -> tuple[Tensor, Tensor]:
    """The scale and shift nearest to it. Beyond the largest, any sum but zero saturates all the same."""
    shift = (MAX_SCALE / factor.abs()).log2().floor().clamp(0, MAX_SHIFT)
    return (factor * 2**shift).round().clamp(-MAX_SCALE, MAX_SCALE), shift


def _activation(layer: FloatLayer, fracs: Fracs) -> Fields:
    frac = fracs[layer.name].min()
    match activation := layer.activation:
        case Clip(low, high):
            bounds = (torch.tensor([low, high], dtype=torch.float64) * 2**frac).round().clamp(DATA_MIN, DATA_MAX)
            return {"low": int(bounds[0]), "high": int(bounds[1])}
        case Curve():
            return curve_fields(activation, fracs[rescaled_name(layer)].min().item(), frac.item())
        case Slopes(below_zero):
            slope = (below_zero.double() * 2**SLOPE_FRAC).round().expand(layer.shape[0])
            if slope.abs().max() > MAX_SCALE:
                raise InputError(f"layer {layer.name}: a PRelu's slope must be below {MAX_SCALE + 1 >> SLOPE_FRAC}")
            return {"lines": Lines(torch.zeros_like(slope).long(), slope.long())}
    return {}
