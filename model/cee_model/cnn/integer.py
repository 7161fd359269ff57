"""The CNN engine's golden model, one function for each RTL block. docs/networks/arithmetic.md has the formulas."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from cee_model.arithmetic import DATA_MAX, DATA_MIN, round_shift
from cee_model.cnn import cores, tables
from cee_model.cnn.cores import Tensors
from cee_model.cnn.graph import LayerNorm, Softmax
from cee_model.cnn.network import GUARD, Layer, Lines, Network

UNIT_EXPONENT = 7  # of a Softmax's total when one value has all the weight


def rescale(sums: Tensor, scale: Tensor | int, shift: Tensor | int, addend: Tensor | int = 0) -> Tensor:
    """Before its bounds. The bits that the shift drops lie below the addend's, so this is a single rounding."""
    return round_shift((sums * scale << GUARD >> shift) + addend, GUARD)


def mean(total: Tensor, count: Tensor | int) -> Tensor:
    return (total + count // 2) // count


def split_total(total: Tensor) -> tuple[Tensor, Tensor]:
    """A mantissa below 2^15, and the least exponent for which total = mantissa * 4^exponent / 2^14, rounded down."""
    exponent = tables.bit_length(total) // 2
    return total << 14 >> 2 * exponent, exponent


def logarithm(total: Tensor, table: Lines, log_of_four: int) -> Tensor:
    mantissa, exponent = split_total(total)
    return tables.look_up(table, mantissa) + (exponent - UNIT_EXPONENT) * log_of_four


def activate(layer: Layer, z: Tensor) -> tuple[Tensor, Tensor]:
    """The output, and where it saturated."""
    if lines := layer.lines:
        y = tables.along(lines.base.view(-1, 1, 1), lines.slope.view(-1, 1, 1), z)
        used = (z < 0) | isinstance(layer.core, LayerNorm)
        return y.value.where(used, z), y.saturated & used
    plain = layer.table is None or (isinstance(layer.core, Softmax) and layer.core.log)
    return z if plain or not layer.table else tables.look_up(layer.table, z), torch.zeros((), dtype=torch.bool)


@dataclass(frozen=True)
class LayerTrace:
    """Every stage of one layer."""

    sums: Tensor  # with the bias, or less the row's centre
    rescaled: Tensor  # before its bounds
    z: Tensor  # within them
    output: Tensor  # int16
    saturated: Tensor  # where a value was too large for int16, and no tighter bound hides that


def trace_layer(layer: Layer, tensors: Tensors) -> LayerTrace:
    x, counted = cores.source(layer, tensors), None
    if isinstance(layer.core, Softmax):
        counted = torch.arange(x.shape[1]).view(-1, 1, 1) < _lengths(layer.core, x)
        sums, rescaled = _softmax(layer, x.long(), counted)
    elif isinstance(layer.core, LayerNorm):
        sums, rescaled = _layer_norm(layer, x.long())
    else:
        sums, rescaled = _linear(layer, x, tensors)
    z = rescaled.clamp(layer.low, layer.high)
    y, saturated = activate(layer, z)
    saturated = saturated | (z != rescaled) & ((z == DATA_MIN) | (z == DATA_MAX))
    if counted is not None:
        y, saturated = y * counted, saturated & counted
    return LayerTrace(sums, rescaled, z, y.short(), saturated)


def run(network: Network, inputs: Sequence[Tensor]) -> dict[str, Tensor]:
    """Every tensor of the network."""
    tensors = network.given(inputs)
    for layer in network.layers:
        tensors[layer.name] = trace_layer(layer, tensors).output
    return tensors


def _linear(layer: Layer, x: Tensor, tensors: Tensors) -> tuple[Tensor, Tensor]:
    bias, scale, shift = (cores.by_value(layer, values) for values in (layer.bias, layer.scale, layer.shift))
    sums = cores.sums(layer, x.double(), tensors, DATA_MIN).long() + bias
    if layer.operand is None:
        return sums, rescale(sums, scale, shift)
    operand = cores.operand(layer, tensors).long()
    if layer.operand.use == "multiply":
        return sums, rescale(sums, operand, shift)
    return sums, rescale(sums, scale, shift, operand << layer.align)


def _lengths(core: Softmax, x: Tensor) -> Tensor:
    return torch.tensor(core.lengths or [x.shape[1]]).view(-1, 1, 1, 1)


def _softmax(layer: Layer, x: Tensor, counted: Tensor) -> tuple[Tensor, Tensor]:
    assert layer.table
    sums = x - x.where(counted, DATA_MIN).amax(1, keepdim=True)
    exponents = rescale(sums, layer.scale, layer.shift).clamp(layer.low, layer.high)
    total = (tables.look_up(layer.table, exponents) * counted).sum(1, keepdim=True)
    return sums, rescale(sums, layer.scale, layer.shift, -logarithm(total, layer.table, layer.row_constant) << GUARD)


def _layer_norm(layer: Layer, x: Tensor) -> tuple[Tensor, Tensor]:
    assert layer.table
    sums = x - mean(x.sum(1, keepdim=True), x.shape[1])
    mantissa, exponent = split_total(sums.square().sum(1, keepdim=True) + layer.row_constant)
    return sums, rescale(sums, 2 * tables.look_up(layer.table, mantissa), exponent)
