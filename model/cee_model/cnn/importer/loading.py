"""The network's inputs and outputs, and the search for the inputs' layout."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

import numpy as np
import onnx

from cee_model.cnn.floating import FloatNetwork
from cee_model.cnn.graph import Conv, Port
from cee_model.cnn.importer.builder import Builder, Source
from cee_model.cnn.importer.fusion import fuse
from cee_model.cnn.importer.gates import with_gates
from cee_model.cnn.importer.reading import File, declared
from cee_model.cnn.importer.views import BATCH_RULE, MAX_AXIS, Dims, View, counting, listed, require, without
from cee_model.cnn.importer.walk import ANY_BATCH, Walk
from cee_model.errors import InputError

MAX_VALUES = 1 << 31  # in one image's tensor: as int16 they would fill the engine's memory
MAX_LAYOUTS = 8  # that are tried


def load_onnx(path: Path) -> FloatNetwork:
    """ONNX does not say which axis has the channels. The one is taken with which the least data has to move."""
    try:
        file, networks, refusals = File(path), list[FloatNetwork](), list[list[str]]()
        for batch_axis, channel_axes in _layouts(file):
            if networks and batch_axis:
                break
            result = _imported(file, batch_axis, channel_axes)
            if isinstance(result, list):
                refusals.append(result)
            elif _detours(result):
                networks.append(result)
            else:
                return result
        if networks:
            return min(networks, key=_detours)
        fewest = min(refusals, key=len)
        raise InputError("\n  ".join(fewest))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _detours(network: FloatNetwork) -> int:
    """Convolutions that are not the network's own."""
    return sum(isinstance(layer.core, Conv) and not layer.macs for layer in network.layers)


def _layouts(file: File) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The batch's axis and each input's channel axis, the most usual first."""
    require(file.inputs and file.graph.output, "the network must have an input and an output")
    for kind, entries in (("input", file.inputs), ("output", file.graph.output)):
        for entry in entries:
            is_float = entry.type.tensor_type.elem_type == onnx.TensorProto.FLOAT
            require(is_float, f"{kind} {entry.name} must be a float32 tensor")
    shapes = [declared(entry) for entry in file.inputs]
    # PyTorch's default for attention
    sequence_first = all(len(dims) == 3 and dims[0] > 1 >= dims[1] for dims in shapes)
    if not sequence_first or all(dims[1] for dims in shapes):
        choices = [(1, len(dims) - 1) if len(dims) > 2 else (1,) for dims in shapes]
        all_last = tuple(axes[-1] for axes in choices)
        first, *others = islice(product(*choices), MAX_LAYOUTS)
        yield from ((0, axes) for axes in dict.fromkeys([first, all_last, *others]))
    if sequence_first:
        yield 1, (2,) * len(shapes)


def _input_dims(entry: onnx.ValueInfoProto, batch_axis: int) -> Dims:
    dims = declared(entry)
    image = dims[:batch_axis] + dims[batch_axis + 1 :]
    require(
        1 <= len(image) <= 3 and all(image),
        f"input {entry.name} must have 2 to 4 axes, all of fixed size but the batch",
    )
    require(
        max(dims) <= MAX_AXIS and math.prod(image) <= MAX_VALUES,
        f"input {entry.name} is too large at {list(image)}: "
        f"the limits are {MAX_VALUES:,} values in all, and {MAX_AXIS:,} along one axis",
    )
    return tuple(size or ANY_BATCH for size in dims)


def _imported(file: File, batch_axis: int, channel_axes: tuple[int, ...]) -> FloatNetwork | list[str]:
    """The network, or all that is wrong with it."""
    shapes = [_input_dims(entry, batch_axis) for entry in file.inputs]
    require(len({dims[batch_axis] for dims in shapes}) == 1, "all inputs must have the same batch size")
    net, views = Builder(shapes[0][batch_axis]), {}
    for entry, dims, channel_axis in zip(file.inputs, shapes, channel_axes, strict=True):
        net.label, x = entry.name, View.plain("", dims, channel_axis, batch_axis)
        views[entry.name] = replace(x, tensor=net.declare(x.shape))
    walk = Walk(file, net, views)
    if walk.refusals:
        return walk.complaints()
    outputs, complaints = [], []
    for entry, y in zip(file.graph.output, walk.outputs, strict=True):
        try:
            require(isinstance(y, View), "it must depend on the network's input")
            net.label, y = entry.name, net.stored(y)
            if any(y.tensor == x.tensor for x in views.values()):
                y = replace(y, tensor=net.copy(Source(y.tensor, y.shape)).tensor)
            outputs.append(_port(entry.name, y, net.batch, batch_axis))
        except InputError as error:
            complaints.append(f"output {entry.name}: {error}")
    inputs = [_port(name, x, net.batch, batch_axis) for name, x in views.items()]
    return complaints or with_gates(fuse(inputs, net.steps, outputs, net.constants, net.shapes))


def _port(name: str, x: View, batch: int, batch_axis: int) -> Port:
    if batch == 1 and x.dims[batch_axis : batch_axis + 1] != (1,):  # a lone image may have lost its axis
        x = x.reshaped((*x.dims[:batch_axis], 1, *x.dims[batch_axis:]))
    dims = x.dims[:batch_axis] + x.dims[batch_axis + 1 :]
    x = x.reshaped((*x.dims[: batch_axis + 1], math.prod(x.dims[batch_axis + 1 :])))
    images = x.axes[batch_axis]
    require(np.array_equal(listed(images), counting(batch, math.prod(x.shape))), BATCH_RULE)
    factors = without(x.parts, images)
    stored = x.in_order(factors)
    if factors == stored:
        return Port(name, x.tensor, x.shape, dims)
    return Port(name, x.tensor, x.shape, dims, tuple(map(len, stored)), tuple(map(stored.index, factors)))
