"""Does the integer model still compute the float network? This needs no simulator."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_model.cnn import cores, integer
from cee_model.cnn.cores import Tensors
from cee_model.cnn.floating import FloatLayer, FloatNetwork
from cee_model.cnn.graph import Conv, LayerNorm, Softmax
from cee_model.cnn.inputs import Data, chunks, count, sample
from cee_model.cnn.labels import TOP_CLASSES, classes, top_classes
from cee_model.cnn.masks import masked_scores, relevant
from cee_model.cnn.network import Layer, Network
from cee_model.errors import InputError

# An error is a share of the output's size. An output near zero counts as these shares of a typical one instead.
CANCELLED_FLOOR = 0.5  # if the last layer's terms cancel, or its ReLU cuts them off
FAINT_FLOOR = 0.01  # if the input is nearly blank beside the others


@dataclass(frozen=True)
class Fidelity:
    errors: Tensor  # each image's RMS error as a share of the float network's output, at the output where it is worst
    layer_errors: list[float]  # each layer's, over all images
    saturated: Tensor  # [images, tensors]: how many values were clipped, in the inputs and then in each layer
    top: Tensor | None  # [images, classes]: the integer model's best, if the first output is a list of scores
    float_top: Tensor | None  # and the float network's

    @property
    def worst(self) -> int:
        return int(self.errors.argmax())

    def beyond(self, tolerance: float) -> int:
        """How many inputs have a larger error."""
        return int((self.errors > tolerance).sum())


def check_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance < math.inf:
        raise InputError(f"the tolerance must be a finite number from 0 up, such as 0.05 for 5%, not {tolerance}")


def measure(
    floating: FloatNetwork,
    network: Network,
    inputs: Data,
    calibration: Data | None = None,
    keep: Callable[[Tensors], None] | None = None,
) -> Fidelity:
    """Runs both networks on every input. `calibration`, by default the inputs, shows how large a typical output is.

    `keep` is shown the integer model's tensors, a few images at a time.
    """
    images, first, masked = count(inputs), network.outputs[0], masked_scores(floating)
    saturated = torch.zeros(images, len(network.layers) + 1, dtype=torch.int32)
    energies = torch.zeros(len(network.layers), 2, dtype=torch.float64)  # of the error, and of the float tensor
    wrong = torch.zeros(images, len(network.outputs), dtype=torch.float64)
    sizes = torch.zeros(*wrong.shape, 2, dtype=torch.float64)
    tops = torch.zeros(2, images, min(TOP_CLASSES, classes(first)), dtype=torch.int32)
    for place, given in chunks(inputs, network):
        exact = floating.run(given)
        tensors, saturated[place] = _run(network, given)
        errors = {}
        for index, layer in enumerate(network.layers):
            actual = network.decode(layer.name, tensors[layer.name]).double()
            expected = exact[layer.name if layer.name in exact else layer.sources[0]]  # the quantizer adds copies
            if layer.name in masked:
                actual, expected = relevant(actual), relevant(expected)
            if not (size := _rms(expected)).isfinite().all():
                raise InputError(f"layer {layer.name}: its output overflows float32 on the inputs")
            errors[layer.name] = _rms(actual - expected)
            energies[index] += torch.stack([errors[layer.name], size]).square().sum(1)
        wrong[place] = torch.stack([errors[port.tensor] for port in network.outputs], 1)
        sizes[place] = _sizes(floating, exact)
        if classes(first):
            both = network.decode(first.tensor, tensors[first.tensor]), exact[first.tensor]
            tops[:, place] = torch.stack([top_classes(first.from_engine(scores).flatten(1)) for scores in both])
        if keep:
            keep(tensors)
    typical = sizes if calibration is None else _sampled_sizes(floating, calibration)
    floors = torch.stack(list(map(_floors, sizes.unbind(1), typical.unbind(1))), 1)
    shares = _share(wrong, sizes[..., 0].maximum(floors)).amax(1)
    top, float_top = tops if classes(first) else (None, None)
    return Fidelity(shares, _share(*energies.sqrt().T).tolist(), saturated, top, float_top)


def _run(network: Network, inputs: list[Tensor]) -> tuple[Tensors, Tensor]:
    """The integer model's tensors, and how many values saturate."""
    encoded = [network.encode(port.tensor, x) for port, x in zip(network.inputs, inputs, strict=True)]
    tensors = network.given([each.value.short() for each in encoded])
    counts = [torch.cat([each.saturated.flatten(1) for each in encoded], 1).sum(1)]
    for layer in network.layers:
        trace = integer.trace_layer(layer, tensors)
        tensors[layer.name] = trace.output
        counts.append(_clipped(layer, trace, layer.name in network.narrow).sum((1, 2, 3)))
    return tensors, torch.stack(counts, 1)


def _clipped(layer: Layer, trace: integer.LayerTrace, narrow: bool) -> Tensor:
    """Keys and values saturate at their bounds, and a Curve also where its table has been cut off."""
    if narrow:
        return trace.z != trace.rescaled
    if layer.table and not isinstance(layer.core, Softmax | LayerNorm):
        return trace.saturated | (trace.output == DATA_MIN) | (trace.output == DATA_MAX)
    return trace.saturated


def _rms(x: Tensor) -> Tensor:
    return x.flatten(1).double().square().mean(1).sqrt()


def _sizes(floating: FloatNetwork, tensors: Tensors) -> Tensor:
    """`[images, outputs, 2]`: the size of an output, and of the terms that its layer sums to get it."""
    layers = {layer.name: layer for layer in floating.layers}
    pairs = [(_rms(tensors[port.tensor]), _terms(layers[port.tensor], tensors)) for port in floating.outputs]
    return torch.stack([torch.stack(pair, 1) for pair in pairs], 1)


def _terms(layer: FloatLayer, tensors: Tensors) -> Tensor:
    x = cores.source(layer, tensors).double()
    if isinstance(core := layer.core, Conv):
        squared = replace(layer, core=replace(core, weight=core.weight.double().square()))
        gain, bias = (cores.by_value(layer, values.double().square()) for values in (layer.gain, layer.bias))
        x = (cores.sums(squared, x.square(), tensors, 0) * gain + bias).sqrt()
    return _rms(x).hypot(_rms(tensors[layer.operand.tensor])) if layer.operand else _rms(x)


def _sampled_sizes(floating: FloatNetwork, data: Data) -> Tensor:
    some = sample(data, torch.arange(count(data)))
    return torch.cat([_sizes(floating, floating.run(inputs)) for _, inputs in chunks(some, floating)])


def _floors(sizes: Tensor, calibration: Tensor) -> Tensor:
    """The least size that each input's output is taken to have."""
    (outputs, terms), (known_outputs, known_terms) = sizes.T, calibration.T
    usual_terms = _median(known_terms)
    usual_output = -_median(-known_outputs * _share(usual_terms, known_terms).clamp(max=1))  # the upper median
    # Smaller terms lower the floor, or calibration data of a far larger scale would excuse any error.
    cancelled = CANCELLED_FLOOR * usual_output * _share(terms, usual_terms).clamp(max=1)
    return cancelled.maximum(FAINT_FLOOR * _median(outputs))


def _median(sizes: Tensor) -> Tensor:
    """The lower median of those that are not zero."""
    return sizes.where(sizes != 0, torch.nan).nanmedian().nan_to_num()


def _share(part: Tensor, whole: Tensor) -> Tensor:
    """Anything but zero is 100% of zero."""
    return (part / whole).where(whole > 0, part.sign())
