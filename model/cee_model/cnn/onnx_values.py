"""What an ONNX value stands for during import: a tensor of the network, or the start of a pattern."""

import math
from dataclasses import dataclass

from cee_model.cnn.onnx_graph import Dims, Node, Value


@dataclass(frozen=True)
class Activation(Value):
    """A tensor of the network. Reshaping changes its `dims` and moves no data."""

    tensor: int


@dataclass(frozen=True)
class Pending(Value):
    """Something that the engine computes only as part of a later node."""

    source: Activation
    origin: Node
    rule: str  # why `origin` is refused if that node does not follow


@dataclass(frozen=True)
class Opening(Pending):
    """A sigmoid."""


@dataclass(frozen=True)
class Padded(Pending):
    pads: tuple[int, ...]  # before each spatial axis, then after each


def activation(node: Node, position: int = 0) -> Activation:
    value = node.inputs[position]
    if isinstance(value, Pending):
        raise value.origin.refusal(value.rule)
    if not isinstance(value, Activation):
        raise node.refusal(f"{node.proto.input[position]} must depend on the network's input")
    return value


def zero_pads(node: Node) -> list[int]:
    """What a Pad node adds before each axis, then after each."""
    node.require(node.attribute("mode", "constant") == "constant", "the mode must be constant")
    node.require(node.argument(2, "value", 0) in (0, [0]), "the padding must be zeros")
    rank, given = len(node.inputs[0].dims), node.argument(1, "pads")
    axes = [range(rank)[axis] for axis in node.argument(3, "axes", range(rank))]
    pads = dict(zip(axes + [rank + axis for axis in axes], given, strict=True))
    node.require(min(given) >= 0, "pads must not be negative")
    return [pads.get(index, 0) for index in range(2 * rank)]


def reshaped(node: Node) -> Dims:
    """The shape after a Flatten, Reshape, Squeeze or Unsqueeze."""
    dims: Dims = node.inputs[0].dims
    if node.operator == "Flatten":
        axis = node.attribute("axis", 1)
        result = [math.prod(dims[:axis]), math.prod(dims[axis:])]
    elif node.operator == "Squeeze":
        axes = node.argument(1, "axes", [axis for axis, size in enumerate(dims) if size == 1])
        dropped = {range(len(dims))[axis] for axis in axes}
        result = [size for axis, size in enumerate(dims) if axis not in dropped]
    elif node.operator == "Unsqueeze":
        result, axes = list(dims), node.argument(1, "axes")
        for axis in sorted(range(len(dims) + len(axes))[axis] for axis in axes):
            result.insert(axis, 1)
    else:
        keeps = not node.attribute("allowzero", 0)
        result = [dims[axis] if keeps and not size else size for axis, size in enumerate(node.argument(1, "shape"))]
        if -1 in result:
            result[result.index(-1)] = math.prod(dims) // -math.prod(result)
    fits = len(result) > 1 and result[0] == dims[0] and min(result) > 0 and math.prod(result) == math.prod(dims)
    node.require(fits, "it must keep the batch axis and the number of values")
    return tuple(result)
