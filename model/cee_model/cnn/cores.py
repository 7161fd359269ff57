"""What the linear cores compute, in the type of their input. In float64 that is exact for the engine's integers."""

from collections.abc import Iterator, Mapping
from functools import reduce

import torch
from torch import Tensor
from torch.nn.functional import conv2d, pad

from cee_model.cnn.graph import Conv, Pool, Product, Select, Step, Window

Tensors = Mapping[str, Tensor]


def source(step: Step, tensors: Tensors) -> Tensor:
    parts = [tensors[name] for name in step.sources]
    parts = [x.reshape(*x.shape[:2], *step.plane) for x in parts] if step.plane else parts
    return torch.cat(parts, 1) if len(parts) > 1 else parts[0]


def operand(step: Step, tensors: Tensors) -> Tensor:
    """Ready to broadcast against the step's output."""
    assert step.operand
    x, (_, height, width) = tensors[step.operand.tensor], step.shape
    return x.reshape(*x.shape[:2], height, width) if x.shape[2] * x.shape[3] == height * width else x


def by_value(step: Step, values: Tensor) -> Tensor:
    """One number, or one for each channel and phase, ready to broadcast against the step's output."""
    if values.numel() == 1 or step.phases == 1:
        return values.reshape(-1, 1, 1)
    (rows, columns), (_, height, width) = step.spread, step.shape
    values = values.reshape(-1, rows, columns)[:, torch.arange(height) % rows]
    return values[..., torch.arange(width) % columns] if columns > 1 else values


def sums(step: Step, x: Tensor, tensors: Tensors, lowest: float) -> Tensor:
    """`x` is the step's source, and `lowest` pads a maximum."""
    match core := step.core:
        case Conv():
            return _shuffled(convolved(x, core), step)
        case Pool(window, "max"):
            return reduce(torch.maximum, taps(x, window, lowest))
        case Pool(window, "sum"):
            return reduce(torch.add, taps(x, window))
        case Select(channels, rows, columns):
            for axis, places in enumerate((channels, rows, columns), 1):
                x = _selected(x, axis, places)
            return x
        case Product(other, role):
            formula = "ncht,nchs->nsht" if role == "keys" else "nsht,ndhs->ndht"
            return torch.einsum(formula, x, tensors[other].to(x.dtype))
    raise TypeError(f"{type(core).__name__} is not a linear core")


def convolved(x: Tensor, conv: Conv) -> Tensor:
    window, weight = conv.window, conv.weight.to(x.dtype)
    if window.taps == conv.groups == 1:  # one product for all images is much quicker
        [seen] = taps(x, window)
        return (seen.movedim(1, -1) @ weight.flatten(1).T).movedim(-1, 1)
    if conv.groups == len(weight) == x.shape[1] and x.dtype == torch.float64:  # PyTorch would loop over the channels
        columns = weight.flatten(1).T[..., None, None]
        return reduce(torch.add, map(torch.mul, taps(x, window), columns))
    return conv2d(padded(x, window), weight, None, window.stride, 0, window.dilation, conv.groups)


def padded(x: Tensor, window: Window, value: float = 0) -> Tensor:
    """`x` grown, or cut, to just what the window passes over."""
    height, width = ((window.size[axis] - 1) * window.stride[axis] + window.span(axis) for axis in (0, 1))
    top, left = window.padding
    x, top, left = x[..., max(-top, 0) :, max(-left, 0) :], max(top, 0), max(left, 0)
    growth = (left, max(0, width - left - x.shape[-1]), top, max(0, height - top - x.shape[-2]))
    return (pad(x, growth, value=value) if any(growth) else x)[..., :height, :width]


def taps(x: Tensor, window: Window, value: float = 0) -> Iterator[Tensor]:
    """What each kernel position sees at every output position, row by row."""
    x, (height, width) = padded(x, window, value), window.size
    for row in range(window.kernel[0]):
        for column in range(window.kernel[1]):
            top, left = row * window.dilation[0], column * window.dilation[1]
            yield x[..., top :: window.stride[0], left :: window.stride[1]][..., :height, :width]


def _shuffled(y: Tensor, step: Step) -> Tensor:
    y = y.unflatten(1, (-1, *step.spread)).permute(0, 1, 4, 2, 5, 3).flatten(4).flatten(2, 3)
    return y[..., : step.shape[1], : step.shape[2]]


def _selected(x: Tensor, axis: int, places: Tensor) -> Tensor:
    if torch.equal(places, torch.arange(x.shape[axis])):
        return x
    return x.index_select(axis, places.clamp(min=0)).index_fill(axis, (places < 0).nonzero().flatten(), 0)
