"""Pooling and reductions."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch

from cee_model.cnn.graph import Pool
from cee_model.cnn.importer.builder import Builder, Source
from cee_model.cnn.importer.elementwise import combined, then
from cee_model.cnn.importer.formulas import Formula
from cee_model.cnn.importer.matrices import band, linear
from cee_model.cnn.importer.nodes import Node, Operator, counted_from_start
from cee_model.cnn.importer.views import Layout, View, among, count, require, without
from cee_model.cnn.importer.windows import Axis, as_image, sliding, window

MAX_WINDOW = 1024  # positions that one layer's window may span
MAX_CHUNK = 64  # positions along one axis that an early stage reduces to one


def pool(node: Node, net: Builder) -> View:
    x = net.applied(node.view())
    axes = sliding(node, x.dims[2:], node.attribute("kernel_shape"), node.attribute("ceil_mode", 0))
    node.ignore("storage_order")  # concerns only the indices
    with_pads, averages = node.attribute("count_include_pad", 0), node.operator == "AveragePool"
    taps = [axis.taps(with_pads) for axis in axes]
    require(all(counts.all() for counts in taps), "no window may lie wholly in the padding")
    busy = [2 + index for index, axis in enumerate(axes) if not axis.idle]
    if not busy:
        return x
    if averages and len(busy) == 1 and (len(axes) > 2 or among(x.axes[busy[0]], x.natural.channels)):  # PyTorch's LRN
        axis, (x, zeros) = axes[busy[0] - 2], x.unpadded(busy[0])
        starts = torch.arange(axis.size) * axis.stride - axis.before - zeros
        y, scale = linear(net, x, busy, band(starts, axis.span, x.dims[busy[0]], axis.dilation)), 1
    else:
        tensor, scale = _pooled(net, net.place(x, as_image(x)), axes, "sum" if averages else "max")
        y = View.plain(tensor, (*x.dims[:2], *(axis.size for axis in axes)))
    if not averages:
        return y
    divisors = math.prod(np.ix_(*(counts if np.ptp(counts) else counts[:1] for counts in taps)))
    return combined(net, y, scale / np.asarray(divisors), "multiply")


def reduction(node: Node, net: Builder) -> View:
    x = net.applied(node.view())
    rank, largest = len(x.dims), "Max" in node.operator
    given = range(2, rank) if node.operator.startswith("Global") else node.argument(1, "axes", [])
    everything = [] if node.attribute("noop_with_empty_axes", 0) or node.operator.startswith("Global") else range(rank)
    axes, keeps = sorted(counted_from_start(given or everything, rank)), node.attribute("keepdims", 1)
    dims = tuple(1 if axis in axes else size for axis, size in enumerate(x.dims) if keeps or axis not in axes)
    inner = [factor for axis in axes for factor in x.axes[axis]]
    if not inner:
        return x.reshaped(dims)
    require(not among(inner, x.batch), "it must not reduce the batch axis")
    if among(inner, x.natural.channels) and not largest:
        y, scale = linear(net, x, axes, torch.ones(1).expand(1, count(inner))).reshaped(dims), 1
    else:
        layout, tiles = x.covering(without(x.natural.channels, inner), inner)
        result = Layout(*(without(factors, inner) for factors in layout))
        windows = [Axis(*sizes) for sizes in zip(layout.shape[1:], tiles.size, tiles.kernel, tiles.stride, strict=True)]
        tensor, scale = _pooled(net, net.place(x, layout), windows, "max" if largest else "sum")
        y = View.of(tensor, result, without(x.parts, inner), dims)
    return y if largest else then(y, Formula(gain=scale if node.operator == "ReduceSum" else scale / count(inner)))


def _pooled(net: Builder, source: Source, axes: Sequence[Axis], kind: Literal["max", "sum"]) -> tuple[str, int]:
    """The pooled tensor, and what early stages have divided a sum by."""
    rows, columns = map(_trimmed, (Axis(), *axes)[-2:])
    stages = [(rows, columns)]
    if rows.span * columns.span > MAX_WINDOW:
        stages = [(Axis(rows.length, rows.length), stage) for stage in _stages(columns)]
        stages += [(stage, Axis(columns.size, columns.size)) for stage in _stages(rows)]
    *early, last = map(window, stages)
    for stage in early:
        gain = torch.tensor([1 / stage.taps if kind == "sum" else 1.0])
        source = net.layer(source, Pool(stage, kind), (source.shape[0], *stage.size), gain=gain)
    result = net.layer(source, Pool(last, kind), (source.shape[0], *last.size))
    return result.tensor, math.prod(stage.taps for stage in early)


def _trimmed(axis: Axis) -> Axis:
    """Without the taps that never reach the input, or a stride that is never taken."""
    kernel = min(axis.kernel, -(-(axis.before + axis.length) // axis.dilation))
    return axis._replace(kernel=kernel, stride=axis.stride if axis.size > 1 else 1)


def _stages(axis: Axis) -> list[Axis]:
    if axis.span <= MAX_WINDOW:
        return [] if axis.idle else [axis]
    common = math.gcd(axis.kernel, axis.stride * (axis.size > 1))
    to_the_end = axis.size == 1 and axis.kernel == axis.length
    chunk = max(size for size in range(1, MAX_CHUNK + 1) if to_the_end or common % size == 0)
    require(
        chunk > 1 and (axis.dilation, axis.before) == (1, 0),
        f"a window of over {MAX_WINDOW:,} along one axis must cover the input, or tile it with no padding",
    )
    chunks = -(-axis.length // chunk)
    rest = Axis(chunks, axis.size, -(-axis.kernel // chunk), max(axis.stride // chunk, 1))
    return [Axis(axis.length, chunks, chunk, chunk), *_stages(rest)]


OPERATORS: dict[str, Operator] = {
    **dict.fromkeys(["AveragePool", "MaxPool"], pool),
    **dict.fromkeys(["GlobalAveragePool", "GlobalMaxPool", "ReduceMax", "ReduceMean", "ReduceSum"], reduction),
}
