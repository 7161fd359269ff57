"""Small seeded ONNX networks with irregular shapes, whose activations stay near unit size."""

import math
import random
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from numpy.typing import ArrayLike, DTypeLike
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

OPSET, IR_VERSION = 20, 9
ACTIVATIONS = ("Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Sigmoid", "Tanh", "Clip", "PRelu", "SiLU")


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
    blocks += [builder.conv_transpose, builder.resize, builder.concat, builder.split, builder.slice, builder.pad]
    blocks += [builder.excite, builder.with_constant, builder.softmax, builder.layer_norm, builder.attention]
    for _ in range(pick.randint(1, 4)):
        x = builder.tail(pick.choice(blocks)(x))
    x = builder.global_pool(x) if pick.random() < 0.15 else x
    for _ in range(pick.choice((0, 0, 1, 2)) if max(x.space) <= 11 else 0):
        x = builder.fully_connected(x)
    ends = [
        [helper.make_tensor_value_info(end.name, TensorProto.FLOAT, ["batch", end.channels, *end.space])]
        for end in (first, x)
    ]
    graph = helper.make_graph(builder.nodes, f"random{seed}", ends[0], ends[1], builder.constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION), path)
    return torch.from_numpy(builder.noise.normal(size=(pick.randint(1, 3), first.channels, *first.space))).float()


class _Builder:
    def __init__(self, seed: int, largest: int) -> None:
        self.pick, self.noise, self.largest = random.Random(seed), np.random.default_rng(seed), largest
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def size(self) -> int:
        return self.pick.randint(1, self.largest)

    def constant(self, values: ArrayLike, kind: DTypeLike = np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values, kind), f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def integers(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def matrix(self, rows: int, columns: int) -> str:
        return self.constant(self.noise.normal(0, rows**-0.5, (rows, columns)))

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
        return self.node(self.pick.choice(("Add", "Add", "Sum")), first, second.name)

    def gate(self, x: Flow) -> Flow:
        first, second = self.pick.sample([self.conv(x, keep=True), self.node("Sigmoid", self.branch(x))], 2)
        y = self.node("Mul", first, second.name)
        return self.node("Add", x, y.name) if self.pick.random() < 0.5 else y

    def pool(self, x: Flow) -> Flow:
        window, space = self.window(x, (1, 2, 2, 3, 3, 4), pooling=True)
        if self.pick.random() < 0.6:
            return self.node("MaxPool", x, **window)._replace(space=space)
        return self.node("AveragePool", x, count_include_pad=self.pick.randint(0, 1), **window)._replace(space=space)

    def global_pool(self, x: Flow) -> Flow:
        return self.node(f"Global{self.pick.choice(('Average', 'Max'))}Pool", x)._replace(space=(1,) * len(x.space))

    def excite(self, x: Flow) -> Flow:
        return self.node("Mul", x, self.node("Sigmoid", self.global_pool(x)).name)

    def with_constant(self, x: Flow) -> Flow:
        shape = [self.pick.choice((1, size)) for size in (x.channels, *x.space)]
        return self.node(self.pick.choice(("Add", "Sub", "Mul")), x, self.constant(self.noise.normal(0.5, 0.5, shape)))

    def conv_transpose(self, x: Flow) -> Flow:
        strides = [self.pick.randint(1, min(3, self.largest // length)) for length in x.space]
        kernel, channels = [stride + self.pick.randint(0, 2) for stride in strides], self.size()
        before = [self.pick.randint(0, size - stride) for size, stride in zip(kernel, strides, strict=True)]
        after = np.subtract(kernel, strides) - before
        weight = self.constant(self.noise.normal(0, (2 * x.channels) ** -0.5, (x.channels, channels, *kernel)))
        y = self.node("ConvTranspose", x, weight, self.bias(channels), strides=strides, pads=before + after.tolist())
        return Flow(y.name, channels, tuple(np.multiply(x.space, strides).tolist()))

    def resize(self, x: Flow) -> Flow:
        scales = [self.pick.randint(1, self.largest // length) for length in x.space]
        y = self.node("Resize", x, "", self.constant([1, 1, *scales]))
        return y._replace(space=tuple(np.multiply(x.space, scales).tolist()))

    def concat(self, x: Flow) -> Flow:
        first, second = self.pick.sample([x, self.branch(x)], 2)
        joined = self.node("Concat", first, second.name, axis=1)._replace(channels=2 * x.channels)
        return joined if joined.channels <= self.largest else self.split(joined)

    def split(self, x: Flow) -> Flow:
        """One of two parts."""
        if x.channels == 1:
            return self.conv(x)
        kept, place = self.pick.randint(1, min(x.channels - 1, self.largest)), self.pick.randint(0, 1)
        y = self.node("Split", x, self.integers(*np.roll([kept, x.channels - kept], place)), axis=1)
        self.nodes[-1].output.insert(1 - place, f"{y.name}.unused")
        return y._replace(channels=kept)

    def slice(self, x: Flow) -> Flow:
        dims = x.channels, *x.space
        kept = [range(self.pick.randint(0, size // 2), size, self.pick.choice((1, 1, 2))) for size in dims]
        starts, steps = zip(*((each.start, each.step) for each in kept), strict=True)
        y = self.node("Slice", x, *(self.integers(*each) for each in (starts, dims, range(1, len(dims) + 1), steps)))
        return Flow(y.name, len(kept[0]), tuple(map(len, kept[1:])))

    def pad(self, x: Flow) -> Flow:
        growth = [self.pick.randint(0, min(2, self.largest - length)) for length in x.space]
        before = [self.pick.randint(0, each) for each in growth]
        pads = self.integers(0, 0, *before, 0, 0, *np.subtract(growth, before))
        y = self.node("Pad", x, pads, mode=self.pick.choice(("constant", "edge")))
        return y._replace(space=tuple(np.add(x.space, growth).tolist()))

    def softmax(self, x: Flow) -> Flow:
        return self.node(self.pick.choice(("Softmax", "LogSoftmax")), x, axis=1)

    def channels_last(self, x: Flow, back: bool = False) -> Flow:
        return self.node("Transpose", x, perm=[0, *np.roll(range(1, len(x.space) + 2), 1 if back else -1).tolist()])

    def layer_norm(self, x: Flow) -> Flow:
        gain = self.constant(self.noise.uniform(0.5, 1.5, x.channels))
        # A large epsilon, or two close values would magnify every earlier error.
        y = self.node("LayerNormalization", self.channels_last(x), gain, self.bias(x.channels), epsilon=0.1)
        return self.channels_last(y, back=True)

    def attention(self, x: Flow) -> Flow:
        """Among all the pixels, if they are few enough, since they become the scores' channels."""
        if (length := math.prod(x.space)) > 2 * self.largest:
            return self.attention(self.slice(x))
        heads = self.pick.randint(1, min(3, self.largest))
        width = self.pick.randint(1, self.largest // heads)
        tokens = self.node("Reshape", self.channels_last(x), self.integers(0, length, x.channels))

        def by_head(*order: int) -> Flow:
            y = self.node("MatMul", tokens, self.matrix(x.channels, heads * width))
            return self.node("Transpose", self.node("Reshape", y, self.integers(0, length, heads, width)), perm=order)

        scores = self.node("MatMul", by_head(0, 2, 1, 3), by_head(0, 2, 3, 1).name)
        weights = self.node("Softmax", self.node("Mul", scores, self.constant(0.5 * width**-0.5)))
        y = self.node("Transpose", self.node("MatMul", weights, by_head(0, 2, 1, 3).name), perm=[0, 2, 1, 3])
        y = self.node("Reshape", y, self.integers(0, *x.space, heads * width))
        return self.channels_last(self.node("MatMul", y, self.matrix(heads * width, x.channels)), back=True)

    def activation(self, x: Flow) -> Flow:
        match operator := self.pick.choice(ACTIVATIONS):
            case "Clip":
                return self.node(operator, x, self.constant(-1), self.constant(1.5))
            case "PRelu":
                return self.node(
                    operator, x, self.constant(self.noise.normal(0, 0.5, (x.channels, *[1] * len(x.space))))
                )
            case "SiLU":
                return self.node("Mul", x, self.node("Sigmoid", x).name)
        return self.node(operator, x)

    def tail(self, x: Flow) -> Flow:
        kind = self.pick.random()
        x = self.node("Relu", x) if kind < 0.25 else self.activation(x) if kind < 0.55 else x
        return self.pool(x) if self.pick.random() < 0.3 else x

    def fully_connected(self, x: Flow) -> Flow:
        features, channels = x.channels * math.prod(x.space), self.size()
        x = self.node("Flatten", x)
        if self.pick.random() < 0.5:
            y = self.node("Gemm", x, self.matrix(features, channels), self.bias(channels))
        else:
            y = self.node("Add", self.node("MatMul", x, self.matrix(features, channels)), self.bias(channels))
        return Flow(y.name, channels, ())
