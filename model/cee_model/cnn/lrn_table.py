"""The piecewise-linear table of an LRN's factor, checked against the exact factor at every energy."""

import torch
from torch import Tensor

from cee_model.arithmetic import DATA_MIN
from cee_model.cnn.floating import FloatLrn
from cee_model.cnn.network import LRN_FRAC, LRN_SEGMENTS, MAX_SCALE, Lrn

TOLERANCE = 0.004


def lrn_table(lrn: FloatLrn, source_frac: int, frac: int) -> tuple[Lrn, float]:
    """The table, and its largest relative error."""

    def exact(energy: Tensor) -> Tensor:
        return lrn.factor(energy * 4.0**-source_frac) * 2.0 ** (LRN_FRAC + frac - source_frac)

    # The hardware sees 256 steps in a segment. Each covers the whole energies from `low` to `high`, if any.
    segment, steps = torch.arange(LRN_SEGMENTS).view(-1, 1), torch.arange(257)
    octave = (segment // 8 - 1).clamp(min=0)
    edges = (segment - 8 * octave + steps.double() / 256) * 2.0**octave
    low, high = edges[:, :-1].ceil(), (edges[:, 1:].ceil() - 1).clamp(max=lrn.size * DATA_MIN**2)
    most, least, reached = exact(low), exact(high), low <= high

    def error_range(table: Tensor) -> tuple[Tensor, Tensor]:
        """The factor only falls, so a step's errors lie between those at its ends."""
        under = (table / most - 1).where(reached, 0).amin(1, keepdim=True)
        return under, (table / least - 1).where(reached, 0).amax(1, keepdim=True)

    # A chord lies above the curve: lower it until the errors on the two sides are equal.
    start, end = exact(edges[:, :1]), exact(edges[:, -1:])
    under, over = error_range(start - (start - end) * steps[:-1] / 256)
    centring = 1 / (1 + (under + over) / 2)
    base, drop = ((part * centring).nan_to_num().round().clamp(0, MAX_SCALE).long() for part in (start, start - end))
    under, over = error_range(base - (drop * steps[:-1] >> 8))
    error = torch.maximum(-under, over).nan_to_num(torch.inf).max().item()
    return Lrn(lrn.size // 2, base.flatten().int(), drop.flatten().int()), error
