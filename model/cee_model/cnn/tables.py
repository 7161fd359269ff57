"""The engine's piecewise-linear table. Its segments are short near zero, and 32 to an octave further out."""

from collections.abc import Callable

import torch
from torch import Tensor

from cee_model.arithmetic import DATA_MAX, DATA_MIN, Clamped, round_shift, saturate
from cee_model.cnn.network import SEGMENTS, SLOPE_FRAC, Lines

_EVERY_VALUE = torch.arange(DATA_MIN, DATA_MAX + 1)


def bit_length(x: Tensor) -> Tensor:
    return torch.frexp(x.double()).exponent.long()


def locate(z: Tensor) -> tuple[Tensor, Tensor]:
    """An int16's segment, and how far it is from that segment's left end, with SLOPE_FRAC fraction bits."""
    octave = (bit_length(z.where(z >= 0, ~z)) - 8).clamp(min=0)
    width = octave.clamp(min=1) + 2
    return (z < 0) * 256 + octave * 32 + (z >> width & 31), (z << SLOPE_FRAC - width) % (1 << SLOPE_FRAC)


def along(base: Tensor, slope: Tensor, distance: Tensor) -> Clamped:
    return saturate(base + round_shift(slope * distance, SLOPE_FRAC))


def look_up(table: Lines, z: Tensor) -> Tensor:
    if z.numel() > 2 * len(_EVERY_VALUE):  # then it is quicker to work out each value once
        return look_up(table, _EVERY_VALUE)[z - DATA_MIN]
    segment, distance = locate(z.long())
    return along(table.base[segment], table.slope[segment], distance).value.long()


def tabulate(function: Callable[[Tensor], Tensor]) -> Lines:
    """The chords of a function from the table's input to its output, both in float64 and in units of their last bit."""
    segment, distance = locate(_EVERY_VALUE)
    starts, edges = distance == 0, torch.cat([_EVERY_VALUE[distance == 0], torch.tensor([DATA_MAX + 1])])
    heights = function(edges.double()).nan_to_num().round().clamp(DATA_MIN, DATA_MAX).long()
    order = segment[starts].argsort()
    assert len(order) == SEGMENTS
    return Lines(heights[:-1][order], heights.diff()[order])
