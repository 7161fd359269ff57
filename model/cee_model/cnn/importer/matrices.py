"""Operators that work across channels: matrix products, Softmax and the normalizations."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from cee_model.cnn.graph import Conv, LayerNorm, Product, Softmax
from cee_model.cnn.importer.builder import Builder
from cee_model.cnn.importer.elementwise import combined, powered, then
from cee_model.cnn.importer.formulas import UNCHANGED, Formula
from cee_model.cnn.importer.nodes import Array, Node, Operator, dims_of
from cee_model.cnn.importer.views import (
    BATCH_RULE,
    MAX_LISTED,
    Factor,
    Layout,
    View,
    among,
    count,
    counting,
    require,
    without,
)


def linear(net: Builder, x: View, axes: Sequence[int], weight: Tensor, counted: bool = False) -> View:
    """The rows of `weight` take the place of the first of `axes`, and the others shrink to size 1."""
    x = net.applied(x)
    inner, outputs = [factor for axis in axes for factor in x.axes[axis]], Factor(counting(len(weight)))
    require(not among(inner, x.batch), BATCH_RULE)
    channels = among(x.natural.channels, inner)
    layout, window = x.covering(channels, without(inner, channels))
    result = Layout([outputs], without(layout.rows, inner), without(layout.columns, inner))
    source, order = net.place(x, layout), [1 + inner.index(factor) for factor in among(layout.factors, inner)]
    weight = weight.reshape(len(weight), *map(len, inner)).permute(0, *order).reshape(len(weight), -1, *window.kernel)
    macs = weight.numel() * math.prod(window.size) * counted
    tensor = net.layer(source, Conv(window, 1, weight), result.shape, macs=macs).tensor
    groups = [[outputs] * (axis == axes[0]) if axis in axes else factors for axis, factors in enumerate(x.axes)]
    return View.of(tensor, result, list(chain(*groups)), tuple(map(count, groups)))


def band(starts: Tensor, span: int, length: int, dilation: int = 1) -> Tensor:
    """Weights that add up a window of channels from each start."""
    require(len(starts) * length <= MAX_LISTED, f"a window cannot slide along as many as {length:,} channels")
    distance = torch.arange(length) - starts[:, None]
    return ((distance >= 0) & (distance < span) & (distance % dilation == 0)).float()


def matmul(node: Node, net: Builder) -> View:
    x, y = node.view(), node.inputs[1]
    if isinstance(y, View):
        require(node.operator == "MatMul", f"{node.proto.input[1]} must be a constant")
        return _product(net, x, y)
    weight = node.weights(1)
    require(
        math.prod(weight.shape[:-2]) == 1 and 2 <= weight.dim() <= max(len(x.dims), 2), "its weight must be a matrix"
    )
    require(not node.attribute("transA", 0), "transA must be 0")
    weight = weight.reshape(weight.shape[-2:])
    weight = weight if node.attribute("transB", 0) else weight.T
    require(weight.shape[1] == x.dims[-1], f"the weight must take {x.dims[-1]} features")
    x = then(linear(net, x, [len(x.dims) - 1], weight, counted=True), Formula(gain=node.attribute("alpha", 1)))
    beta = node.attribute("beta", 1)
    return x if node.constant(2) is None else combined(net, x, node.weights(2).numpy() * beta, "add")


def _product(net: Builder, x: View, y: View) -> View:
    require(min(len(x.dims), len(y.dims)) > 1 and x.dims[-1] == y.dims[-2], "its inputs must be matrices that fit")
    stack, gain, sides = np.broadcast_shapes(x.dims[:-2], y.dims[:-2]), 1.0, []
    for side in (x, y):
        if side.formula == Formula(gain=side.formula.gain):  # attention's scale
            gain, side = gain * side.formula.gain, replace(side, formula=UNCHANGED)
        sides.append(net.applied(side).expanded(stack + side.dims[-2:]))
    x, y = sides
    stacked = list(chain(*x.axes[:-2]))
    y = y.reshaped((*map(len, stacked), *y.dims[-2:]))
    heads, outputs = without(stacked, x.batch), Factor(counting(y.dims[-1]))
    their_heads = [factor for head in heads for factor in y.axes[stacked.index(head)]]
    keys = not without(y.axes[-2], y.natural.channels)
    channels, columns = y.axes[-2:] if keys else y.axes[-2:][::-1]
    other = net.place(y, Layout(channels, their_heads, columns))
    other = other if other.shape == net.shapes[other.tensor] else net.copy(other, ".select")  # it cannot have a plane
    source, result = net.place(x, Layout(x.axes[-1], heads, x.axes[-2])), Layout([outputs], heads, x.axes[-2])
    core, macs = Product(other.tensor, "keys" if keys else "values"), math.prod(result.shape) * x.dims[-1]
    tensor = net.layer(source, core, result.shape, f".{core.role}", macs=macs).tensor
    product = View.of(tensor, result, [*stacked, *x.axes[-2], outputs], (*x.dims[:-1], len(outputs)))
    return then(product, Formula(gain=gain))


def _across(net: Builder, x: View, axes: slice, core: Softmax | LayerNorm) -> View:
    x = net.applied(x)
    layout = x.with_channels(list(chain(*x.axes[axes])))
    return View.of(net.layer(net.place(x, layout), core, layout.shape).tensor, layout, x.parts, x.dims)


def softmax(node: Node, net: Builder) -> View:
    x, flattens = node.view(), node.opset < 13
    axis = range(len(x.dims))[node.attribute("axis", 1 if flattens else -1)]
    return _across(net, x, slice(axis, None if flattens else axis + 1), Softmax(log=node.operator == "LogSoftmax"))


def attention(node: Node, net: Builder) -> View:
    queries, keys, values, mask = *map(node.view, range(3)), (*node.inputs, None)[3]
    plain = len(queries.dims) == 4 and all(extra is None for extra in node.inputs[4:])
    require(plain and not node.attribute("softcap", 0), "its heads must have an axis, with no cache and no softcap")
    node.ignore("qk_matmul_output_mode", "softmax_precision")
    scale = Formula(gain=node.attribute("scale", queries.dims[-1] ** -0.5))
    scores = then(_product(net, queries, keys.transposed((0, 1, 3, 2))), scale)
    if mask is not None:
        require(dims_of(mask)[-1] == scores.dims[-1], "its mask must cover all the keys")
        scores = combined(net, scores, mask if isinstance(mask, View) else _additive(mask), "add")
    if node.attribute("is_causal", 0):
        require(math.prod(scores.dims[2:]) <= MAX_LISTED, f"its causal mask has over {MAX_LISTED:,} values")
        scores = combined(net, scores, _additive(np.tri(*scores.dims[2:], dtype=bool)), "add")
    return _product(net, _across(net, scores, slice(3, None), Softmax()), values)


def _additive(mask: Array) -> Array:
    mask = np.where(mask, np.float32(0), np.float32(-np.inf)) if mask.dtype == bool else mask
    require(np.isfinite(mask).any(-1).all(), "its mask must leave each query a key")
    return mask


def layer_norm(node: Node, net: Builder) -> View:
    x, epsilon = node.view(), node.attribute("epsilon", 1e-5)
    node.ignore("stash_type")
    require(0 <= epsilon < math.inf, "its epsilon must not be negative")
    x = _across(net, x, slice(range(len(x.dims))[node.attribute("axis", -1)], None), LayerNorm(epsilon))
    x = combined(net, x, node.weights(1).numpy(), "multiply")
    return x if node.constant(2) is None else combined(net, x, node.weights(2).numpy(), "add")


def lrn(node: Node, net: Builder) -> View:
    x, size = net.applied(node.view()), node.attribute("size")
    alpha, beta, bias = node.attribute("alpha", 1e-4), node.attribute("beta", 0.75), node.attribute("bias", 1.0)
    falls = size > 0 and 0 <= alpha < math.inf and 0 <= beta < math.inf and 0 < bias < math.inf
    require(falls, "its size and bias must be positive, and its alpha and beta not negative")
    weight = band(torch.arange(x.dims[1]) - (size - 1) // 2, size, x.dims[1])
    squares = then(linear(net, powered(x, 2), [1], weight), Formula(alpha / size, bias))
    return combined(net, x, powered(squares, -beta), "multiply")


OPERATORS: dict[str, Operator] = {
    **dict.fromkeys(["Gemm", "MatMul"], matmul),
    **dict.fromkeys(["LogSoftmax", "Softmax"], softmax),
    "Attention": attention,
    "LayerNormalization": layer_norm,
    "LRN": lrn,
}
