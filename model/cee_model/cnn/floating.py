"""A float network, in the engine's layers and tensor numbering: what quantization starts from and is measured by."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import conv2d, max_pool2d

from cee_model.cnn.integer import lrn_energy, padded
from cee_model.cnn.network import Operand, Pool, Shape, Window

LOWEST = -(2**127)  # pads a maximum


@dataclass(frozen=True)
class FloatConv:
    window: Window
    groups: int
    weight: Tensor  # [out channels, in channels / groups, *kernel]
    bias: Tensor  # [out channels]

    @property
    def copies(self) -> bool:
        depthwise = self.weight.shape == (self.groups, 1, 1, 1)
        return depthwise and bool((self.weight == 1).all() and (self.bias == 0).all())

    def by_output(self, values: Tensor) -> Tensor:
        """One value for each input channel, laid out as the weights are: `[out channels, in channels / groups]`."""
        return values.view(self.groups, 1, -1).expand(-1, len(self.weight) // self.groups, -1).flatten(0, 1)

    def __call__(self, x: Tensor) -> Tensor:
        window = self.window
        return conv2d(padded(x, window), self.weight, self.bias, window.stride, 0, window.dilation, self.groups)


@dataclass(frozen=True)
class FloatLrn:
    size: int
    alpha: float
    beta: float
    bias: float

    def factor(self, energy: Tensor) -> Tensor:
        return torch.pow(self.bias + self.alpha / self.size * energy, -self.beta)

    def __call__(self, x: Tensor) -> Tensor:
        return x * self.factor(lrn_energy(x, self.size // 2))


@dataclass(frozen=True)
class FloatLayer:
    name: str
    source: int
    core: FloatConv | FloatLrn
    shape: Shape
    macs: int = 0
    operand: Operand | None = None
    relu: bool = False
    pool: Pool | None = None

    def before_pooling(self, tensors: list[Tensor]) -> Tensor:
        y = self.core(tensors[self.source])
        if self.operand:
            other = tensors[self.operand.tensor]
            y = y + other if self.operand.use == "add" else y.sigmoid() * other
        return y.relu() if self.relu else y

    def pooled(self, y: Tensor) -> Tensor:
        if self.pool is None:
            return y
        window = self.pool.window
        if self.pool.kind == "max":
            return max_pool2d(padded(y, window, LOWEST), window.kernel, window.stride, 0, window.dilation)
        return FloatConv(window, y.shape[1], _mean(window, y.shape[1]), torch.zeros(y.shape[1]))(y)


def _mean(window: Window, channels: int) -> Tensor:
    """A depthwise kernel, since PyTorch's average pooling has no dilation."""
    return torch.ones(channels, 1, *window.kernel) / window.taps


@dataclass(frozen=True)
class FloatNetwork:
    shape: Shape  # of the input
    layers: tuple[FloatLayer, ...]
    output_shape: tuple[int, ...]  # as the ONNX file has it, without the batch

    @property
    def shapes(self) -> list[Shape]:
        return [self.shape, *(layer.shape for layer in self.layers)]

    def run(self, images: Tensor) -> list[Tensor]:
        """Every tensor of the network, the input first."""
        tensors = [images.float().reshape(len(images), *self.shape)]
        for layer in self.layers:
            tensors.append(layer.pooled(layer.before_pooling(tensors)))
        return tensors
