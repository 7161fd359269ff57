"""How large a float network's tensors get on calibration data, and which inputs lie far beyond the rest."""

from collections.abc import Iterator

import torch
from torch import Tensor

from cee_model.cnn.floating import Curve, FloatLayer, FloatNetwork, Slopes
from cee_model.cnn.graph import Conv, Product, Step
from cee_model.cnn.inputs import Data, chunks, count
from cee_model.cnn.masks import masked_scores, relevant
from cee_model.errors import InputError

OUTLIER_RATIO = 32  # over the largest of the ordinary inputs
OUTLIER_SHARE = 0.1  # of the inputs, at most

# Each tensor's largest magnitudes as [channels, heads], where either may be 1. A Curve's argument has [2, 1]: how far
# it goes below zero, and above. No size depends on a sequence's length, so `torch.maximum` merges any two.
Peaks = dict[str, Tensor]


def rescaled_name(layer: FloatLayer) -> str:
    """The name under which a layer's value before its activation has peaks and a format."""
    return f"{layer.name} (argument)" if isinstance(layer.activation, Curve) else layer.name


def heads(step: Step) -> int:
    """How many rows of the output have scales of their own, as attention's heads do."""
    return step.shape[1] if step.spread == (step.shape[1], 1) else 1


def by_position(network: FloatNetwork) -> set[str]:
    """The tensors whose channels are the positions of keys."""
    names: set[str] = set()
    for layer in network.layers:
        if isinstance(layer.core, Product):
            names |= {layer.name} if layer.core.role == "keys" else set()
        elif not isinstance(layer.core, Conv) and names.intersection(layer.sources):
            names.add(layer.name)
    return names


def measure_peaks(network: FloatNetwork, data: Data) -> Peaks:
    return survey(network, data)[0]


def survey(network: FloatNetwork, data: Data, left_out: Tensor | None = None) -> tuple[Peaks, Tensor]:
    """The peaks without the inputs that `left_out` marks, and each input's own as `[inputs, tensors]`."""
    if not count(data):
        raise InputError("calibration needs at least one input")
    peaks: Peaks = {}
    by_input = torch.zeros(count(data), len(network.inputs) + len(network.layers))
    for place, inputs in chunks(data, network):
        found = dict(_peaks(network, inputs))
        by_input[place] = torch.stack([found[name].amax((1, 2)) for name in found if name in network.shapes], 1)
        for name, each in found.items():
            counted = (each if left_out is None else each.masked_fill(left_out[place, None, None], 0)).amax(0)
            peaks[name] = counted.maximum(peaks.get(name, counted))
    return peaks, by_input


def _peaks(network: FloatNetwork, inputs: list[Tensor]) -> Iterator[tuple[str, Tensor]]:
    """With the images as a first axis."""
    for port, x in zip(network.inputs, inputs, strict=True):
        if not x.isfinite().all():
            raise InputError("calibration needs finite values")
        yield port.tensor, x.abs().amax((2, 3))[..., None]
    tensors, positional, masked = network.given(inputs), by_position(network), masked_scores(network)
    for layer in network.layers:
        z = layer.before_activation(tensors)
        y = tensors[layer.name] = layer.activated(z)
        y = relevant(y) if layer.name in masked else y
        sizes = y.abs().maximum(z.abs()) if isinstance(layer.activation, Slopes) else y.abs()
        peaks = sizes.amax(3) if heads(layer) > 1 else sizes.amax((2, 3))[..., None]
        if not peaks.isfinite().all():
            raise InputError(f"layer {layer.name}: its output overflows float32 on the calibration data")
        yield layer.name, peaks.amax(1, keepdim=True) if layer.name in positional else peaks
        if isinstance(layer.activation, Curve):
            ends = torch.stack([-z.amin((1, 2, 3)), z.amax((1, 2, 3))], 1)
            yield rescaled_name(layer), ends.nan_to_num().clamp(min=0)[..., None]


def find_outliers(by_input: Tensor) -> Tensor:
    """Marks the few inputs that make some tensor far larger than all the other inputs do."""
    outliers = torch.zeros(len(by_input), dtype=torch.bool)
    for peaks in by_input.T:
        live = peaks[peaks > 0]  # a blank input says nothing of what is ordinary
        if len(live) >= 3:
            ordinary = live.kthvalue(len(live) - max(1, int(OUTLIER_SHARE * len(live)))).values
            outliers |= peaks > OUTLIER_RATIO * ordinary
    return outliers & ~outliers.all()
