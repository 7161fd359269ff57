"""Fits a Curve to the engine's table."""

from typing import Any

import torch
from torch import Tensor

from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_model.cnn.floating import Activation, Curve, Slopes
from cee_model.cnn.tables import tabulate

_INWARDS = 2 ** torch.linspace(0, -128, 1025, dtype=torch.float64)  # eight points to an octave
_OCTAVES = torch.tensor([[-1.0], [1.0]]).double() * 2.0 ** torch.arange(-100, 100)
_FAR = 2.0**16  # times the table's end: a curve that is flat to there is taken to stay so


def scale_free(activation: Activation | None) -> bool:
    """Whether it is two straight lines that meet at zero, so that one table or slope serves channels of any format."""
    if activation is None or isinstance(activation, Slopes):
        return True
    slopes = activation(_OCTAVES) / _OCTAVES
    return torch.allclose(slopes, slopes[:, :1], atol=0)


def reach(curve: Curve, below: float, above: float, frac: float) -> float:
    """The magnitude that an argument from -`below` to `above` has to hold. It needs no room where the curve is flat."""
    return max(_flat_from(curve, -below, frac), _flat_from(curve, above, frac))


def curve_fields(curve: Curve, argument_frac: float, frac: float) -> dict[str, Any]:
    """A layer's fields. At a flat end, a bound just inside int16 keeps harmless saturation from being reported."""
    end = DATA_MAX * 2.0**-argument_frac
    return {
        "table": tabulate(lambda z: curve(z * 2.0**-argument_frac) * 2.0**frac),
        "low": DATA_MIN + (_flat_from(curve, -_FAR * end, frac) <= end),
        "high": DATA_MAX - (_flat_from(curve, _FAR * end, frac) <= end),
    }


def _flat_from(curve: Curve, end: float, frac: float) -> float:
    """How far from zero the curve comes within half a last bit of its value at `end`, and stays there."""
    points = end * _INWARDS
    heights: Tensor = curve(points).nan_to_num() * 2.0**frac
    flat = ((heights - heights[0]).abs() <= 0.5).cumprod(0)
    return abs(points[max(int(flat.sum()) - 1, 0)].item())
