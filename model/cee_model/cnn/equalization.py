"""Gives a tensor's small channels more fraction bits than its large ones.

A feature of size 0.01 beside one of size 10,000 would round to zero in a shared format, and its large weights would
leave no int8 levels for the other's. Extra bits cost the engine nothing: they fold into the scales of the layer that
writes the channel, and into the weights of those that read it.

A channel's *range* is the magnitude that its format has to hold. Ranges follow from the weights that read the channel
rather than from its own peak, which is small by chance if the calibration data seldom excites it.
"""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from cee_model.cnn.curves import scale_free
from cee_model.cnn.floating import FloatLayer, FloatNetwork
from cee_model.cnn.graph import Conv, LayerNorm, Pool, Product, Select, Softmax
from cee_model.cnn.peaks import by_position, rescaled_name

OUTPUT_MARGIN = 16  # an output's range, over the size that it is expected to have
DEPTHWISE_MARGIN = 2  # likewise for the input of a depthwise layer, which has no weights to balance
EVEN_BITS = 2  # channels whose ranges differ by no more than this keep one format
SPARE_BITS = 2  # above a range of a channel's own, which is less certain than the whole tensor's

Channels = dict[str, Tensor]  # one number for each channel of each tensor


def extra_bits(network: FloatNetwork, peaks: Channels, fixed: Iterable[str]) -> Channels:
    """What to add, for each channel, to the fraction bits that suit its tensor's peak. `fixed` tensors get none."""
    tied = {name: {name} for name in peaks}
    for layer in network.layers:
        if layer.operand and layer.operand.use == "add":  # one shift aligns all of an addend's channels
            joined = tied[rescaled_name(layer)] | tied[layer.operand.tensor]
            tied |= dict.fromkeys(joined, joined)
    even = {member for name in (*_even(network), *fixed) for member in tied[name]}
    room = {name: (_top(peaks[name]) / each).log2() for name, each in _ranges(network, peaks, even).items()}
    extra = {}
    for name, group in tied.items():
        bits = torch.stack([room[member] for member in group]).amin(0)
        extra[name] = bits.round() - SPARE_BITS if bits.max() > EVEN_BITS else torch.zeros_like(bits)
    return extra


def by_output(conv: Conv, values: Tensor) -> Tensor:
    """A number for each input channel, laid out as the weights are: `[outputs or 1, in channels / groups]`."""
    values = values.view(conv.groups, -1)
    return values.repeat_interleave(len(conv.weight) // conv.groups, 0) if conv.groups > 1 else values


def by_channel(layer: FloatLayer, values: Tensor) -> Tensor:
    """For each output channel of a Select or a Pool, the number of the input channel that it reads."""
    return values[layer.core.channels.clamp(min=0)] if isinstance(layer.core, Select) else values


def _even(network: FloatNetwork) -> Iterator[str]:
    """The tensors whose channels share a table, a bound or a sum, or get their formats from a Product."""
    yield from by_position(network)
    for layer in network.layers:
        if not scale_free(layer.activation) or isinstance(layer.core, Softmax):
            yield from (layer.name, rescaled_name(layer))
        if isinstance(layer.core, Softmax | LayerNorm | Product):
            yield from layer.reads


def _top(peaks: Tensor) -> float:
    return peaks.max().item() or 1.0


def _ranges(network: FloatNetwork, peaks: Channels, even: set[str]) -> Channels:
    """From the outputs backwards, each reader narrows the ranges of what it reads, but never below their peaks."""
    ranges = {name: torch.full_like(peak, _top(peak)) for name, peak in peaks.items()}

    def narrow(name: str, wanted: Tensor) -> None:
        if name not in even:
            ranges[name].clamp_(max=wanted.maximum(peaks[name]).where(wanted > 0, torch.inf))

    sizes, inputs = _expected_sizes(network, peaks, even), {port.tensor for port in network.inputs}
    for port in network.outputs:
        narrow(port.tensor, OUTPUT_MARGIN * sizes[port.tensor])
    for layer in reversed(network.layers):
        result, source = ranges[rescaled_name(layer)], layer.sources[0]
        shares = result / _top(peaks[rescaled_name(layer)])
        if layer.operand:
            narrow(layer.operand.tensor, shares * _top(peaks[layer.operand.tensor]))
        if even.issuperset(layer.sources):
            continue
        if isinstance(layer.core, Conv):
            narrow(source, _balanced(layer, layer.core, peaks[source], result))
            if layer.core.groups == len(peaks[source]) and source not in inputs:
                narrow(source, DEPTHWISE_MARGIN * sizes[source])
            continue
        own = [peaks[name] for name in layer.sources]
        wanted = _copied(layer, torch.cat(own), result).split([len(each) for each in own])
        for name, each in zip(layer.sources, wanted, strict=True):
            narrow(name, each)
    return ranges


def _balanced(layer: FloatLayer, conv: Conv, peaks: Tensor, result: Tensor) -> Tensor:
    """Input ranges at which all channels of a group move its outputs equally far, so their weights are alike."""
    pull: Tensor = _gains(layer, conv).div_(result.repeat_interleave(layer.phases)[:, None])
    pull = pull.square_().unflatten(0, (conv.groups, -1)).mean(1).sqrt()
    strongest = (pull * peaks.view_as(pull)).amax(1, keepdim=True).clamp(min=pull.shape[1] ** -0.5)
    return (strongest / pull).flatten()


def _copied(layer: FloatLayer, peaks: Tensor, result: Tensor) -> Tensor:
    """Input ranges of a Select or a Pool, in the proportions of its output's."""
    places = by_channel(layer, torch.arange(len(peaks)))
    wanted = result / layer.gain.abs()
    if layer.operand and layer.operand.use == "multiply":
        wanted = wanted * (_top(peaks) / wanted.max())
    elif isinstance(layer.core, Pool) and layer.core.kind == "sum":
        wanted = wanted / layer.core.window.taps
    wanted = wanted * (peaks[places].max() / wanted.max()).clamp(min=1)  # an average is smaller than what it averages
    return torch.full_like(peaks, torch.inf).scatter_reduce(0, places, wanted, "amin")


def _expected_sizes(network: FloatNetwork, peaks: Channels, even: set[str]) -> Channels:
    """Each channel's size if its terms did not happen to cancel on the calibration data."""
    sizes = {port.tensor: peaks[port.tensor] for port in network.inputs}
    for layer in network.layers:
        peak, source = peaks[layer.name], torch.cat([sizes[name] for name in layer.sources])
        sizes[layer.name] = size = torch.full_like(peak, _top(peak))
        if (layer.operand and layer.operand.use == "add") or layer.name in even:
            continue
        if isinstance(core := layer.core, Conv):
            terms = (_gains(layer, core) * by_output(core, source)).norm(dim=1)
            size.clamp_(max=terms.view(len(peak), -1).amax(1).maximum(peak))
        elif isinstance(core, Select | Pool):
            taps = core.window.taps if isinstance(core, Pool) and core.kind == "sum" else 1
            gain = _top(peaks[layer.operand.tensor]) if layer.operand else layer.gain.abs()
            size.clamp_(max=(taps * gain * by_channel(layer, source)).maximum(peak))
    return sizes


def _gains(layer: FloatLayer, conv: Conv) -> Tensor:
    """How strongly each output depends on each input channel of its group."""
    return conv.weight.abs().amax((2, 3)).double().mul_(layer.gain.abs()[:, None])
