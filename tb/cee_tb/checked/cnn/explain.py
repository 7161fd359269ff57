"""The values that made one output of a layer, in words."""

import torch
from torch import Tensor

from cee_model.arithmetic import DATA_MIN
from cee_model.cnn import cores, integer
from cee_model.cnn.cores import Tensors
from cee_model.cnn.graph import Conv, LayerNorm, Pool, Product, Select, Softmax, Window
from cee_model.cnn.network import Layer

Place = tuple[int, int, int, int]  # the image, the channel, the row and the column
_SHOWN = 9  # values of a list


def explain(layer: Layer, tensors: Tensors, at: Place) -> str:
    if at[1] >= layer.shape[0]:
        return "This channel only fills a beat of memory, and must be zero."
    trace, lines = integer.trace_layer(layer, tensors), [_inputs(layer, tensors, at)]
    bias, scale, shift = (
        cores.by_value(layer, values).expand_as(trace.z)[at] for values in (layer.bias, layer.scale, layer.shift)
    )
    if isinstance(layer.core, Softmax | LayerNorm):
        lines += [f"This channel is {trace.sums[at]} from the row's centre."]
    else:
        factor = "the operand" if layer.operand and layer.operand.use == "multiply" else scale
        lines += [f"With the bias {bias} the sum is {trace.sums[at]}, to be scaled by {factor}/2^{shift}."]
    if layer.operand:
        lines += [f"The operand to {layer.operand.use} is {cores.operand(layer, tensors).expand_as(trace.z)[at]}."]
    lines += [f"That gives {trace.z[at]} after the rescaling, and {trace.output[at]} after the activation."]
    return "\n".join(lines)


def _inputs(layer: Layer, tensors: Tensors, at: Place) -> str:
    (image, channel, row, column), (rows, columns) = at, layer.spread
    x = cores.source(layer, tensors)[image]
    match layer.core:
        case Conv(window, groups, weight):
            seen = _under(window, x.chunk(groups)[channel * groups // layer.shape[0]], row // rows, column // columns)
            weights = weight[(channel * rows + row % rows) * columns + column % columns]
            return f"The inputs are {_listed(seen)}, and the weights are {_listed(weights)}."
        case Pool(window, kind):
            seen = _under(window, x[channel], row, column, DATA_MIN if kind == "max" else 0)
            return f"The {kind} pooling is over {_listed(seen)}."
        case Select(channels, ys, xs):
            place = int(channels[channel]), int(ys[row]), int(xs[column])
            origin = "channel {}, row {}, column {}".format(*place)
            return "It selects a zero." if min(place) < 0 else f"It selects {x[place]}, from {origin}."
        case Product(other, role):
            matrix = tensors[other][image, :, row]
            weights = matrix[:, channel] if role == "keys" else matrix[channel]
            return f"The inputs are {_listed(x[:, row, column])}, and the {role} are {_listed(weights)}."
    return f"The row of the {type(layer.core).__name__} is {_listed(x[:, row, column])}."


def _under(window: Window, x: Tensor, row: int, column: int, padding: int = 0) -> Tensor:
    return torch.stack([tap[..., row, column] for tap in cores.taps(x, window, padding)], -1)


def _listed(values: Tensor) -> str:
    shown, more = values.flatten()[:_SHOWN].tolist(), values.numel() - _SHOWN
    return f"{shown} and {more:,} more" if more > 0 else str(shown)
