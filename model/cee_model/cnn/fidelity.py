"""Does the integer model still compute the float network? This needs no simulator."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from cee_model.arithmetic import DATA_MAX, Clamped
from cee_model.cnn import integer
from cee_model.cnn.floating import FloatConv, FloatNetwork
from cee_model.cnn.inputs import Inputs, chunks
from cee_model.cnn.network import Layer, Network
from cee_model.errors import InputError

TOP_CLASSES = 5
SAMPLE = 32  # inputs that stand for all, where only a typical size is needed
# An error is a share of the output's size. An output near zero counts as these shares of a typical one instead.
CANCELLED_FLOOR = 0.5  # if the last layer's terms cancel, or its ReLU cuts them off
FAINT_FLOOR = 0.01  # if the input is nearly blank beside the others


@dataclass(frozen=True)
class Fidelity:
    errors: Tensor  # each input's RMS error at the output, as a share of the float network's output
    layer_errors: list[float]  # each layer's, over all inputs
    saturated: Tensor  # [inputs, tensors]: how many values were clipped, in the input and then in each layer
    float_top: Tensor | None  # [inputs, classes]: the float network's best, if its output is a list of scores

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
    floating: FloatNetwork, network: Network, inputs: Inputs | Tensor, calibration: Inputs | Tensor | None = None
) -> Fidelity:
    """Runs both networks on every input. `calibration`, by default the inputs, shows how large a typical output is."""
    count, layers = len(inputs), len(network.layers)
    saturated = torch.zeros(count, layers + 1, dtype=torch.int32)
    energies = torch.zeros(layers, 2, dtype=torch.float64)  # of the error, and of the float tensor
    wrong, sizes = torch.zeros(count, dtype=torch.float64), torch.zeros(count, 2, dtype=torch.float64)
    scores = len(floating.output_shape) == 1
    top = torch.zeros(count, min(TOP_CLASSES, *floating.output_shape), dtype=torch.int32) if scores else None
    for place, images in chunks(inputs, network.shapes):
        exact, given = floating.run(images), network.encode(images)
        tensors, saturated[place, 0] = [given.value.short()], given.saturated.sum((1, 2, 3))
        for index, layer in enumerate(network.layers):
            if not exact[index + 1].isfinite().all():
                raise InputError(f"layer {layer.name}: its output overflows float32 on the inputs")
            trace = integer.trace_layer(layer, tensors)
            tensors.append(trace.output)
            saturated[place, index + 1] = _clipped(layer, trace.z).sum((1, 2, 3))
            error = _rms(network.decode(trace.output, index).double() - exact[index + 1])
            energies[index] += torch.stack([error, _rms(exact[index + 1])]).square().sum(1)
        wrong[place], sizes[place] = error, _sizes(floating, exact)
        if top is not None:
            top[place] = top_classes(exact[-1].flatten(1))
    typical = sizes if calibration is None else _sampled_sizes(floating, calibration)
    errors = _share(wrong, sizes[:, 0].maximum(_floors(sizes, typical)))
    return Fidelity(errors, _share(*energies.sqrt().T).tolist(), saturated, top)


def top_classes(scores: Tensor) -> Tensor:
    return scores.argsort(dim=-1, descending=True, stable=True)[..., :TOP_CLASSES]


def sample(data: Inputs | Tensor, among: Tensor) -> Tensor:
    """Some of the inputs with these numbers, evenly spread."""
    return torch.cat([data[index : index + 1] for index in among[:: math.ceil(len(among) / SAMPLE)].tolist()])


def _clipped(layer: Layer, rescaled: Clamped) -> Tensor:
    """Saturation that changes the layer's output: a sigmoid is flat at both ends, and a ReLU at one."""
    if layer.operand and layer.operand.use == "gate":
        return torch.zeros_like(rescaled.saturated)
    return rescaled.exact > DATA_MAX if layer.relu else rescaled.saturated


def _rms(x: Tensor) -> Tensor:
    return x.double().square().mean((1, 2, 3)).sqrt()


def _sizes(floating: FloatNetwork, tensors: list[Tensor]) -> Tensor:
    """`[inputs, 2]`: the size of the output, and of the terms that the last layer sums to get it."""
    layer = floating.layers[-1]
    core, x = layer.core, tensors[layer.source].double()
    if isinstance(core, FloatConv):
        x = replace(core, weight=core.weight.double().square(), bias=core.bias.double().square())(x.square()).sqrt()
    terms = _rms(x).hypot(_rms(tensors[layer.operand.tensor])) if layer.operand else _rms(x)
    return torch.stack([_rms(tensors[-1]), terms], 1)


def _sampled_sizes(floating: FloatNetwork, data: Inputs | Tensor) -> Tensor:
    some = sample(data, torch.arange(len(data)))
    return torch.cat([_sizes(floating, floating.run(images)) for _, images in chunks(some, floating.shapes)])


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
