"""Small seeded ONNX networks with irregular shapes, whose activations stay near unit size."""

import math
import random
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

OPSET, IR_VERSION = 19, 9


class Flow(NamedTuple):
    name: str
    channels: int
    space: tuple[int, ...]


def random_network(seed: int, path: Path, largest: int) -> Tensor:
    """Writes a network whose channels, height and width are at most `largest`. Returns a batch of inputs for it."""
    builder = _Builder(seed, largest)
    pick = builder.pick
    x = first = Flow("input", builder.size(), tuple(builder.size() for _ in range(pick.choice((1, 2, 2)))))
    blocks = [builder.conv] * 4 + [builder.residual, builder.gate, builder.lrn, builder.pool, builder.batch_norm]
    for _ in range(pick.randint(1, 4)):
        x = builder.tail(pick.choice(blocks)(x))
    if pick.random() < 0.15 and max(x.space) <= 7:
        x = builder.node("GlobalAveragePool", x)._replace(space=(1,) * len(x.space))
    for _ in range(pick.choice((0, 0, 1, 2)) if max(x.space) <= 11 else 0):
        x = builder.fully_connected(x)
    ends = [
        [helper.make_tensor_value_info(end.name, TensorProto.FLOAT, ["batch", end.channels, *end.space])]
        for end in (first, x)
    ]
    graph = helper.make_graph(builder.nodes, f"random{seed}", ends[0], ends[1], builder.constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION), path)
    images = torch.from_numpy(builder.noise.normal(size=(pick.randint(1, 3), first.channels, *first.space)))
    return images.float() if len(first.space) == 2 else images.float().unsqueeze(-1)


class _Builder:
    def __init__(self, seed: int, largest: int) -> None:
        self.pick, self.noise, self.largest = random.Random(seed), np.random.default_rng(seed), largest
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def size(self) -> int:
        return self.pick.randint(1, self.largest)

    def constant(self, values: ArrayLike) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values, np.float32), f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def bias(self, channels: int) -> str:
        return self.constant(self.noise.normal(0.2, 0.2, channels))

    def node(self, operator: str, x: Flow, *others: str, **attributes: Any) -> Flow:
        name = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [x.name, *others], [name], name, **attributes))
        return x._replace(name=name)

    def window(
        self, x: Flow, kernels: tuple[int, ...], keep: bool = False, pooling: bool = False
    ) -> tuple[dict[str, Any], tuple[int, ...]]:
        """A window's attributes and its output's size, which `keep` holds to the input's."""
        axes = [self.axis(length, kernels, keep, pooling) for length in x.space]
        kernel, strides, dilations, before, after, space = zip(*axes, strict=True)
        return {"kernel_shape": kernel, "strides": strides, "dilations": dilations, "pads": before + after}, space

    def axis(self, length: int, kernels: tuple[int, ...], keep: bool, pooling: bool) -> tuple[int, ...]:
        while True:
            kernel, dilation = self.pick.choice(kernels), self.pick.choice((1, 1, 1, 2, 3))
            stride = 1 if keep else self.pick.choice((1, 1, 1, 2, 2, 3, 4))
            span = (kernel - 1) * dilation + 1
            most = kernel - 1 if pooling else span - 1 if keep else span // 2 + 1
            before = self.pick.randint(0, most)
            after = span - 1 - before if keep else self.pick.randint(0, most)
            size = (before + length + after - span) // stride + 1
            starts = (index * stride - before for index in range(size))
            live = sum(any(0 <= tap < length for tap in range(start, start + span, dilation)) for start in starts)
            if 1 <= size <= self.largest and live >= (size if pooling else size / 2):
                return kernel, stride, dilation, before, after, size

    def conv(self, x: Flow, keep: bool = False) -> Flow:
        divisors = [count for count in range(1, x.channels + 1) if x.channels % count == 0]
        groups = self.pick.choice((1, 1, 1, self.pick.choice(divisors), x.channels))
        channels = x.channels if keep else groups * self.pick.randint(1, self.largest // groups)
        kernels = (7, 9, 10, 11) if self.pick.random() < 0.12 else (1, 1, 2, 3, 3, 3, 4, 5)
        window, space = self.window(x, kernels, keep)
        taps = x.channels // groups * math.prod(map(min, window["kernel_shape"], x.space))
        weight = self.noise.normal(0, taps**-0.5, (channels, x.channels // groups, *window["kernel_shape"]))
        bias = [self.bias(channels)] if self.pick.random() < 0.8 else []
        y = Flow(self.node("Conv", x, self.constant(weight), *bias, group=groups, **window).name, channels, space)
        return self.batch_norm(y) if self.pick.random() < 0.2 else y

    def batch_norm(self, x: Flow) -> Flow:
        scale, variance = (self.constant(self.noise.uniform(0.5, 1.5, x.channels)) for _ in range(2))
        return self.node("BatchNormalization", x, scale, self.bias(x.channels), self.bias(x.channels), variance)

    def lrn(self, x: Flow) -> Flow:
        if len(x.space) == 1:  # ONNX Runtime has LRN in two dimensions only
            return self.gate(x)
        alpha, beta, bias = self.pick.uniform(0.01, 0.2), self.pick.uniform(0.4, 0.8), self.pick.uniform(1, 2)
        return self.node("LRN", x, size=self.pick.choice((1, 3, 5, 5)), alpha=alpha, beta=beta, bias=bias)

    def branch(self, x: Flow) -> Flow:
        """Something of the same shape. A tensor that is used twice keeps what follows it from being fused."""
        kind = self.pick.random()
        return x if kind < 0.15 else self.lrn(x) if kind < 0.3 else self.conv(x, keep=True)

    def residual(self, x: Flow) -> Flow:
        first, second = self.pick.sample([x, self.branch(x)], 2)
        return self.node("Add", first, second.name)

    def gate(self, x: Flow) -> Flow:
        first, second = self.pick.sample([self.conv(x, keep=True), self.node("Sigmoid", self.branch(x))], 2)
        y = self.node("Mul", first, second.name)
        return self.node("Add", x, y.name) if self.pick.random() < 0.5 else y

    def pool(self, x: Flow) -> Flow:
        window, space = self.window(x, (1, 2, 2, 3, 3, 4), pooling=True)
        if self.pick.random() < 0.6:
            return self.node("MaxPool", x, **window)._replace(space=space)
        return self.node("AveragePool", x, count_include_pad=1, **window)._replace(space=space)

    def tail(self, x: Flow) -> Flow:
        x = self.node("Relu", x) if self.pick.random() < 0.4 else x
        return self.pool(x) if self.pick.random() < 0.3 else x

    def fully_connected(self, x: Flow) -> Flow:
        features, channels = x.channels * math.prod(x.space), self.size()
        weight, x = self.noise.normal(0, features**-0.5, (channels, features)), self.node("Flatten", x)
        if self.pick.random() < 0.5:
            y = self.node("Gemm", x, self.constant(weight), self.bias(channels), transB=1)
        else:
            y = self.node("Add", self.node("MatMul", x, self.constant(weight.T)), self.bias(channels))
        return Flow(y.name, channels, ())
