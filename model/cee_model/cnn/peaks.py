"""How large a float network's tensors get on calibration data, and which inputs lie far beyond the rest."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from cee_model.cnn.cores import Tensors, source, taps
from cee_model.cnn.curves import scale_free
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


@dataclass(frozen=True)
class Survey:
    peaks: Peaks
    means: dict[str, Tensor]  # [in channels, taps]: what each position of a convolution's kernel sees on average
    by_input: Tensor  # [inputs, tensors]: each input's own peaks


def rescaled_name(layer: FloatLayer) -> str:
    """The name of the format that a layer's value has before its activation. Only a Curve may need one of its own."""
    apart = isinstance(layer.activation, Curve) and not scale_free(layer.activation)
    return f"{layer.name} (argument)" if apart else layer.name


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
    return survey(network, data).peaks


def survey(network: FloatNetwork, data: Data, left_out: Tensor | None = None) -> Survey:
    """`left_out` marks inputs that the peaks and the means leave out."""
    if not count(data):
        raise InputError("calibration needs at least one input")
    counted = torch.ones(count(data), dtype=torch.bool) if left_out is None else ~left_out
    found = Survey({}, {}, torch.zeros(count(data), len(network.inputs) + len(network.layers)))
    for place, inputs in chunks(data, network):
        tensors, kept = network.given(inputs), counted[place]
        peaks = dict(_run(network, tensors))
        found.by_input[place] = torch.stack([peaks[name].amax((1, 2)) for name in peaks if name in network.shapes], 1)
        for name, each in peaks.items():
            peak = (each * kept[:, None, None]).amax(0)
            found.peaks[name] = peak.maximum(found.peaks.get(name, peak))
        for name, total in _under_taps(network, tensors, kept):
            found.means[name] = found.means.get(name, 0) + total / counted.sum()
    return found


def _run(network: FloatNetwork, tensors: dict[str, Tensor]) -> Iterator[tuple[str, Tensor]]:
    """Adds each layer's output to `tensors`, and gives the peaks with the images as a first axis."""
    for port in network.inputs:
        if not tensors[port.tensor].isfinite().all():
            raise InputError("calibration needs finite values")
        yield port.tensor, tensors[port.tensor].abs().amax((2, 3))[..., None]
    positional, masked = by_position(network), masked_scores(network)
    for layer in network.layers:
        z = layer.before_activation(tensors)
        y = tensors[layer.name] = layer.activated(z)
        y = relevant(y) if layer.name in masked else y
        apart = rescaled_name(layer) != layer.name
        sizes = y.abs().maximum(z.abs()) if isinstance(layer.activation, Slopes | Curve) and not apart else y.abs()
        peaks = sizes.amax(3) if heads(layer) > 1 else sizes.amax((2, 3))[..., None]
        if not peaks.isfinite().all():
            raise InputError(f"layer {layer.name}: its output overflows float32 on the calibration data")
        yield layer.name, peaks.amax(1, keepdim=True) if layer.name in positional else peaks
        if apart:
            ends = torch.stack([-z.amin((1, 2, 3)), z.amax((1, 2, 3))], 1)
            yield rescaled_name(layer), ends.nan_to_num().clamp(min=0)[..., None]


def _under_taps(network: FloatNetwork, tensors: Tensors, kept: Tensor) -> Iterator[tuple[str, Tensor]]:
    """The means, summed over the `kept` images. A fully connected layer has too few samples for one."""
    for layer in network.layers:
        if isinstance(core := layer.core, Conv) and core.window.size != (1, 1):
            x = source(layer, tensors)[kept].sum(0, dtype=torch.float64)
            yield layer.name, torch.stack([seen.mean((1, 2)) for seen in taps(x, core.window)], 1)


def find_outliers(by_input: Tensor) -> Tensor:
    """Marks the few inputs that make some tensor far larger than all the other inputs do."""
    outliers = torch.zeros(len(by_input), dtype=torch.bool)
    for peaks in by_input.T:
        live = peaks[peaks > 0]  # a blank input says nothing of what is ordinary
        if len(live) >= 3:
            ordinary = live.kthvalue(len(live) - max(1, int(OUTLIER_SHARE * len(live)))).values
            outliers |= peaks > OUTLIER_RATIO * ordinary
    return outliers & ~outliers.all()
