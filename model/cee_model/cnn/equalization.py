"""Gives a tensor's small channels more fraction bits than its large ones.

A feature of size 0.01 beside one of size 10,000 would round to zero in a shared format, and its large weights would
leave no int8 levels for the other's. Extra bits cost the engine nothing: they fold into the scales of the layer that
writes the channel, and into the weights of those that read it.

A channel's *range* is the magnitude that its format has to hold. Ranges follow from the weights that read the channel
rather than from its own peak, which is small by chance if the calibration data seldom excites it.
"""

import torch
from torch import Tensor

from cee_model.cnn.floating import FloatConv, FloatLrn, FloatNetwork

OUTPUT_MARGIN = 16  # an output's range, over the size that it is expected to have
SIGMOID_RANGE = 4  # of its input; it is flat beyond
EVEN_BITS = 2  # channels whose ranges differ by no more than this keep one format
SPARE_BITS = 2  # above a range of a channel's own, which is less certain than the whole tensor's


def extra_bits(network: FloatNetwork, peaks: list[Tensor]) -> list[Tensor]:
    """What to add, for each channel, to the fraction bits that suit its tensor's peak. They need not be whole."""
    tops = [peak.max().item() or 1.0 for peak in peaks]
    room = [(top / each).log2() for top, each in zip(tops, _ranges(network, peaks, tops), strict=True)]
    # One table serves all of an LRN's channels, and one shift aligns all of an operand's.
    tied = [{tensor} for tensor in range(len(room))]
    for tensor, layer in enumerate(network.layers, 1):
        if isinstance(layer.core, FloatLrn):
            room[tensor].zero_()
            room[layer.source].zero_()
        if layer.operand:
            joined = tied[tensor] | tied[layer.operand.tensor]
            tied = [joined if member in joined else group for member, group in enumerate(tied)]
    room = [torch.stack([room[member] for member in group]).amin(0) for group in tied]
    return [bits - SPARE_BITS if bits.max() > EVEN_BITS else torch.zeros_like(bits) for bits in room]


def _ranges(network: FloatNetwork, peaks: list[Tensor], tops: list[float]) -> list[Tensor]:
    """From the output backwards, each reader narrows the ranges of what it reads, but never below their peaks."""
    ranges = [torch.full_like(peak, top) for peak, top in zip(peaks, tops, strict=True)]
    expected = _expected_output(network, peaks, tops)
    ranges[-1].clamp_(max=(OUTPUT_MARGIN * expected).where(expected > 0, torch.inf))
    for tensor, layer in reversed(list(enumerate(network.layers, 1))):
        result = ranges[tensor]
        if operand := layer.operand:
            alike = result * (tops[operand.tensor] / tops[tensor])
            ranges[operand.tensor].clamp_(max=alike.maximum(peaks[operand.tensor]))
            if operand.use == "gate":
                result = torch.full_like(result, SIGMOID_RANGE)
        if isinstance(layer.core, FloatConv):
            ranges[layer.source].clamp_(max=_balanced(layer.core, peaks[layer.source], result))
    return ranges


def _balanced(conv: FloatConv, peaks: Tensor, result: Tensor) -> Tensor:
    """Input ranges at which all channels of a group move its outputs equally far, so their weights are alike."""
    pull = _gains(conv).div_(result[:, None]).square_().unflatten(0, (conv.groups, -1)).mean(1).sqrt()
    strongest = (pull * peaks.view_as(pull)).amax(1, keepdim=True).clamp(min=pull.shape[1] ** -0.5)
    return peaks.maximum((strongest / pull).flatten())


def _expected_output(network: FloatNetwork, peaks: list[Tensor], tops: list[float]) -> Tensor:
    """Each output channel's size if its terms did not happen to cancel on the calibration data."""
    sizes = peaks[:1]
    for layer, peak, top in zip(network.layers, peaks[1:], tops[1:], strict=True):
        size = torch.full_like(peak, top)
        if isinstance(conv := layer.core, FloatConv) and not layer.operand:
            size.clamp_(max=(_gains(conv) * conv.by_output(sizes[layer.source])).norm(dim=1).maximum(peak))
        sizes.append(size)
    return sizes[-1]


def _gains(conv: FloatConv) -> Tensor:
    """How strongly each output channel depends on each input channel of its group."""
    return conv.weight.abs().amax((2, 3)).double()
