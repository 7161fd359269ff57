"""The CNN engine's golden model, one function for each RTL block. docs/networks/cnn.md has the formulas."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import conv2d, pad

from cee_model import arithmetic
from cee_model.arithmetic import DATA_MIN, Clamped, round_shift, saturate
from cee_model.cnn.network import GATE_FRAC, LRN_FRAC, SCALE_FRAC, Conv, Layer, Lrn, Network, Pool, Window


def padded(x: Tensor, window: Window, value: int = 0) -> Tensor:
    """`x` grown, or cut, to just what the window passes over."""
    height, width = ((window.size[axis] - 1) * window.stride[axis] + window.span(axis) for axis in (0, 1))
    top, left = window.padding
    bottom, right = max(0, height - top - x.shape[-2]), max(0, width - left - x.shape[-1])
    return pad(x, (left, right, top, bottom), value=value)[..., :height, :width]


def taps(x: Tensor, window: Window, value: int = 0) -> Iterator[Tensor]:
    """What each kernel position sees at every output position, row by row."""
    x, (height, width) = padded(x, window, value), window.size
    for row in range(window.kernel[0]):
        for column in range(window.kernel[1]):
            top, left = row * window.dilation[0], column * window.dilation[1]
            yield x[..., top :: window.stride[0], left :: window.stride[1]][..., :height, :width]


def convolve(x: Tensor, conv: Conv) -> Tensor:
    """Exact sums, with the bias inside. float64 holds them: they stay below 2^39."""
    window, weight, bias = conv.window, conv.weight.double(), conv.bias.double()
    return conv2d(padded(x, window).double(), weight, bias, window.stride, 0, window.dilation, conv.groups).long()


def lrn_energy(x: Tensor, reach: int) -> Tensor:
    """The sum of squares over each channel and its neighbours."""
    return pad(x * x, (0, 0, 0, 0, reach, reach)).unfold(1, 2 * reach + 1, 1).sum(-1)


def lrn_segment(energy: Tensor) -> tuple[Tensor, Tensor]:
    """The table's index for a sum of squares, eight to an octave, and how far into that segment it is, in 256ths."""
    octave = (torch.frexp(energy.double()).exponent - 4).clamp(min=0)
    return 8 * octave + (energy >> octave), (energy << 8 >> octave) & 255


def lrn_factor(x: Tensor, lrn: Lrn) -> Tensor:
    segment, fraction = lrn_segment(lrn_energy(x.long(), lrn.reach))
    return lrn.base[segment] - (lrn.drop[segment] * fraction >> 8)


def rescale(sums: Tensor, scales: Tensor, addend: Tensor | int = 0) -> Clamped:
    return saturate(round_shift(sums * scales + addend, SCALE_FRAC))


def activate(z: Tensor, gated: Tensor | None, relu: bool) -> Tensor:
    if gated is not None:
        z = arithmetic.gate("glu", torch.zeros_like(z), gated.int(), arithmetic.sigmoid(z, GATE_FRAC)).value
    return z.clamp(min=0) if relu else z


def reciprocal(pool: Pool) -> int:
    count = pool.window.taps if pool.kind == "average" else 1
    return ((1 << SCALE_FRAC) + count // 2) // count


def pooled(x: Tensor, pool: Pool) -> Tensor:
    if pool.kind == "max":
        return torch.stack(list(taps(x, pool.window, DATA_MIN))).amax(0)
    return rescale(torch.stack(list(taps(x, pool.window))).sum(0), torch.tensor(reciprocal(pool))).value


@dataclass(frozen=True)
class LayerTrace:
    """Every stage of one layer."""

    sums: Tensor
    scales: Tensor
    z: Clamped  # rescaled
    y: Tensor  # activated
    output: Tensor  # pooled


def trace_layer(layer: Layer, tensors: list[Tensor]) -> LayerTrace:
    x, addend, gated = tensors[layer.source], torch.tensor(0), None
    if isinstance(layer.core, Conv):
        sums, scales = convolve(x, layer.core), layer.core.scale.view(-1, 1, 1)
    else:
        sums, scales = x.long() << SCALE_FRAC - LRN_FRAC, lrn_factor(x, layer.core)
    if layer.operand and layer.operand.use == "add":
        addend = tensors[layer.operand.tensor].long() << layer.operand.shift
    elif layer.operand:
        gated = tensors[layer.operand.tensor]
    z = rescale(sums, scales, addend)
    y = activate(z.value, gated, layer.relu)
    return LayerTrace(sums, scales, z, y, (pooled(y, layer.pool) if layer.pool else y).short())


def run(network: Network, images: Tensor) -> list[Tensor]:
    """Every tensor of the network, the int16 input first."""
    tensors = [images]
    for layer in network.layers:
        tensors.append(trace_layer(layer, tensors).output)
    return tensors
