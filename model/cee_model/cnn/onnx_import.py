"""ONNX to a float network: each operator becomes a layer of its own, and `fuse` merges them."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor

from cee_model.cnn import onnx_lrn
from cee_model.cnn.floating import FloatConv, FloatLayer, FloatLrn, FloatNetwork
from cee_model.cnn.fusion import fuse
from cee_model.cnn.network import MAX_LRN_REACH, Operand, Pool, Shape, Window, image_shape
from cee_model.cnn.onnx_graph import Dims, Graph, Node, Value
from cee_model.cnn.onnx_lrn import RESHAPES, Divisor, Squares
from cee_model.cnn.onnx_values import Activation, Opening, Padded, Pending, activation, reshaped, zero_pads
from cee_model.cnn.onnx_windows import conv_window, pooling
from cee_model.errors import InputError


def load_onnx(path: Path) -> FloatNetwork:
    try:
        graph = Graph(path)
        importer = _Importer(image_shape(graph.input_dims))
        output = graph.evaluate(Activation(graph.input_dims, 0), importer.apply)
        if isinstance(output, Pending):
            raise output.origin.refusal(output.rule)
        if not importer.steps:
            raise InputError("the network has no layer to run")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return FloatNetwork(importer.shapes[0], fuse(importer.steps), output.dims[1:])


def _layer_name(node: Node) -> str:
    """The PyTorch module's name, where its weight has kept it."""
    modules = (name.removesuffix(".weight") for name in node.proto.input[1:2] if name.endswith(".weight"))
    return next(modules, node.name)


class _Importer:
    def __init__(self, shape: Shape) -> None:
        self.shapes = [shape]
        self.steps: list[FloatLayer] = []
        self.operators: dict[str, Callable[[Node], Value]] = {
            "Add": self.add,
            "AveragePool": self.pool,
            "BatchNormalization": self.batch_norm,
            "Conv": self.conv,
            "Dropout": self.dropout,
            "Gemm": self.fully_connected,
            "GlobalAveragePool": self.mean,
            "LRN": self.lrn,
            "MatMul": self.fully_connected,
            "MaxPool": self.pool,
            "Mul": self.multiply,
            "Pad": self.pad,
            "ReduceMean": self.mean,
            "Relu": self.relu,
            "Sigmoid": self.sigmoid,
        } | dict.fromkeys(RESHAPES, self.reshape)

    def apply(self, node: Node) -> Value:
        match node.operator, node.inputs:
            case "Identity", [Value() as value]:
                return value
            case "Div", [Activation() as x, Divisor() as run] if x == run.source and x.dims == run.dims:
                return self._normalized(node, x, run.lrn)
        for value in node.inputs:
            if isinstance(value, Squares | Divisor):
                return onnx_lrn.advance(node, value)
        node.require(node.operator in self.operators, "the operator is not supported")
        return self.operators[node.operator](node)

    def conv(self, node: Node) -> Value:
        given = node.inputs[0] if isinstance(node.inputs[0], Padded) else activation(node)
        x, zeros = (given.source, given.pads) if isinstance(given, Padded) else (given, (0, 0))
        channels, weight, groups = self._laid_out(node, x)[0], node.weights(1), node.attribute("group", 1)
        node.require(
            weight.dim() == len(x.dims) and weight.shape[1] * groups == channels and len(weight) % groups == 0,
            f"a weight of shape {list(weight.shape)} does not fit an input of {list(x.dims[1:])} in {groups} groups",
        )
        window = conv_window(node, given.dims[2:], tuple(weight.shape[2:]), zeros)
        bias = torch.zeros(len(weight)) if node.constant(2) is None else node.weights(2)
        node.require(bias.shape == (len(weight),), "the bias must have one value for each output channel")
        return self._convolved(node, x, FloatConv(window, groups, weight.view(len(weight), -1, *window.kernel), bias))

    def fully_connected(self, node: Node) -> Value:
        x, weight = activation(node), node.weights(1)
        node.require(len(x.dims) == weight.dim() == 2, "its input must be flattened to [batch, features]")
        node.require(not node.attribute("transA", 0), "transA must be 0")
        weight = (weight if node.attribute("transB", 0) else weight.T) * node.attribute("alpha", 1)
        node.require(weight.shape[1] == x.dims[1], f"the weight must take {x.dims[1]} features")
        dims, shape, beta = (x.dims[0], len(weight)), self.shapes[x.tensor], node.attribute("beta", 1)
        bias = torch.zeros(len(weight)) if node.constant(2) is None else _per_channel(node, 2, dims) * beta
        return self._convolved(node, x, FloatConv(Window((1, 1), shape[1:]), 1, weight.reshape(-1, *shape), bias))

    def batch_norm(self, node: Node) -> Value:
        x, (scale, bias, mean, variance) = activation(node), (node.weights(position) for position in (1, 2, 3, 4))
        training = node.attribute("training_mode", 0) or any(node.proto.output[1:])
        node.require(not training, "training mode is not supported: export the network after eval()")
        node.attribute("momentum")  # concerns only training
        shapes = {scale.shape, bias.shape, mean.shape, variance.shape}
        node.require(shapes == {self._laid_out(node, x)[:1]}, "it must have one value of each kind for each channel")
        gain = scale / (variance + node.attribute("epsilon", 1e-5)).sqrt()
        node.require(gain.isfinite().all(), "variance + epsilon must be positive")
        return self._append(self._scaled(node, x, gain, bias - mean * gain), x.dims)

    def lrn(self, node: Node) -> Value:
        alpha, beta, bias = node.attribute("alpha", 1e-4), node.attribute("beta", 0.75), node.attribute("bias", 1.0)
        return self._normalized(node, activation(node), FloatLrn(node.attribute("size"), alpha, beta, bias))

    def relu(self, node: Node) -> Value:
        x = activation(node)
        return self._append(replace(self._copy(node, x), relu=True), x.dims)

    def add(self, node: Node) -> Value:
        first, second = (0, 1) if isinstance(node.inputs[0], Value) else (1, 0)
        x = activation(node, first)
        if isinstance(node.inputs[second], Value):
            return self._combined(node, x, activation(node, second), "add")
        gain = torch.ones(self._laid_out(node, x)[0])
        return self._append(self._scaled(node, x, gain, _per_channel(node, second, x.dims)), x.dims)

    def sigmoid(self, node: Node) -> Value:
        x = activation(node)
        return Opening(x.dims, x, node, "a sigmoid is supported only as a gate, in Mul(a, Sigmoid(b))")

    def multiply(self, node: Node) -> Value:
        match node.inputs:
            case [Activation() as x, Opening() as opening] | [Opening() as opening, Activation() as x]:
                return self._combined(node, opening.source, x, "gate")
            case [Activation() as x, Activation() as other] if x == other:
                return onnx_lrn.squares(node, x)
        raise node.refusal("a product is supported only as a gate, Mul(a, Sigmoid(b)), of two tensors")

    def pool(self, node: Node) -> Value:
        x = activation(node)
        self._laid_out(node, x)
        pool = pooling(node, x.dims[2:])
        return self._pooled(node, x, pool, (*x.dims[:2], *pool.window.size)[: len(x.dims)])

    def mean(self, node: Node) -> Value:
        x = activation(node)
        shape, space = self.shapes[x.tensor], list(range(2, len(x.dims)))
        axes = node.argument(1, "axes", []) if node.operator == "ReduceMean" else space
        node.attribute("noop_with_empty_axes")  # an empty list is refused either way
        over_space = axes and sorted(range(len(x.dims))[axis] for axis in axes) == space and x.dims[1] == shape[0]
        node.require(over_space, "a mean must be over all the spatial axes and no other")
        dims = x.dims[:2] + (1,) * len(space) * bool(node.attribute("keepdims", 1))
        return self._pooled(node, x, Pool(Window((1, 1), shape[1:]), "average"), dims)

    def pad(self, node: Node) -> Value:
        x = activation(node)
        pads = zero_pads(node)
        before, after = pads[: len(x.dims)], pads[len(x.dims) :]
        node.require(not any(before[:2] + after[:2]), "only the spatial axes may be padded")
        dims = tuple(map(sum, zip(before, x.dims, after, strict=True)))
        return Padded(dims, x, node, "padding is supported only just before a Conv", (*before[2:], *after[2:]))

    def reshape(self, node: Node) -> Value:
        x, dims = activation(node), reshaped(node)
        sizes = [size for size in dims[1:] if size > 1]
        same_axes = sizes == [size for size in self.shapes[x.tensor] if size > 1]
        node.require(same_axes or len(sizes) == 1, "it may only flatten each image, or add or drop axes of size 1")
        return replace(x, dims=dims)

    def dropout(self, node: Node) -> Value:
        node.require(not node.argument(2, "training_mode"), "training mode is not supported: export after eval()")
        for training_only in ("ratio", "seed"):
            node.attribute(training_only)
        return activation(node)

    def _laid_out(self, node: Node, x: Activation) -> Shape:
        """The shape of `x`, for an operator that tells channels, rows and columns apart."""
        shape = self.shapes[x.tensor]
        node.require(
            len(x.dims) <= 4 and image_shape(x.dims) == shape,
            f"its input must keep the shape {list(shape)} it was computed in, not be reshaped to {list(x.dims[1:])}",
        )
        return shape

    def _append(self, step: FloatLayer, dims: Dims) -> Activation:
        self.steps.append(step)
        self.shapes.append(step.shape)
        return Activation(dims, len(self.steps))

    def _scaled(self, node: Node, x: Activation, gain: Tensor, offset: Tensor) -> FloatLayer:
        shape = self.shapes[x.tensor]
        core = FloatConv(Window(shape[1:]), shape[0], gain.view(-1, 1, 1, 1), offset)
        return FloatLayer(_layer_name(node), x.tensor, core, shape)

    def _copy(self, node: Node, x: Activation) -> FloatLayer:
        channels = self.shapes[x.tensor][0]
        return self._scaled(node, x, torch.ones(channels), torch.zeros(channels))

    def _convolved(self, node: Node, x: Activation, conv: FloatConv) -> Activation:
        shape, macs = (len(conv.weight), *conv.window.size), conv.weight.numel() * math.prod(conv.window.size)
        step = FloatLayer(_layer_name(node), x.tensor, conv, shape, macs)
        return self._append(step, (x.dims[0], *shape)[: len(x.dims)])

    def _normalized(self, node: Node, x: Activation, lrn: FloatLrn) -> Activation:
        largest = 2 * MAX_LRN_REACH + 1
        node.require(lrn.size in range(1, largest + 1, 2), f"LRN's size must be odd and at most {largest}")
        falls = 0 <= lrn.alpha < math.inf and 0 <= lrn.beta < math.inf and 0 < lrn.bias < math.inf
        node.require(falls, "LRN's bias must be positive, and its alpha and beta not negative")
        return self._append(FloatLayer(node.name, x.tensor, lrn, self._laid_out(node, x)), x.dims)

    def _combined(self, node: Node, x: Activation, other: Activation, use: Literal["add", "gate"]) -> Activation:
        same = x.dims == other.dims and self.shapes[x.tensor] == self.shapes[other.tensor]
        shapes = " and ".join(str(list(self.shapes[value.tensor])) for value in (x, other))
        node.require(same, f"its inputs must have the same shape, before and after any reshape; they are {shapes}")
        return self._append(replace(self._copy(node, x), operand=Operand(other.tensor, use)), x.dims)

    def _pooled(self, node: Node, x: Activation, pool: Pool, dims: Dims) -> Activation:
        return self._append(replace(self._copy(node, x), pool=pool, shape=(x.dims[1], *pool.window.size)), dims)


def _per_channel(node: Node, position: int, dims: Dims) -> Tensor:
    values, target = node.weights(position), (1, dims[1]) + (1,) * (len(dims) - 2)
    sizes = zip(reversed(values.shape), reversed(target), strict=False)
    fits = values.dim() <= len(dims) and all(size in (1, wanted) for size, wanted in sizes)
    node.require(fits, "a constant addend must have one value, or one for each channel")
    return values.expand(target).flatten()
