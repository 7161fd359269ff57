"""The structure that a float network and its quantized form share. Every tensor is `[images, channels, height, width]`.

Tensors have names, and a layer writes the one that has its own name. A sequence lies along the width.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, Literal, TypeVar

import torch
from torch import Tensor

Pair = tuple[int, int]  # along the height, along the width
Shape = tuple[int, int, int]  # channels, height, width


@dataclass(frozen=True)
class Window:
    size: Pair  # of the output; this implies the padding after the input
    kernel: Pair = (1, 1)
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    padding: Pair = (0, 0)  # before the input; a negative one skips positions

    @property
    def taps(self) -> int:
        return self.kernel[0] * self.kernel[1]

    def span(self, axis: int) -> int:
        """Input positions from the first tap to the last."""
        return (self.kernel[axis] - 1) * self.dilation[axis] + 1


@dataclass(frozen=True)
class Conv:
    """A convolution. One whose kernel covers its input is a fully connected layer.

    With a `spread`, each channel has that many *phases*, which lie side by side in the output as in a pixel shuffle,
    and are cut to the layer's shape. That makes a transposed convolution, or gives each attention head a row.
    """

    window: Window
    groups: int
    weight: Tensor  # [channels * phases, in channels / groups, *kernel], the phases of a channel together
    spread: Pair = (1, 1)


@dataclass(frozen=True)
class Pool:
    window: Window
    kind: Literal["max", "sum"]  # padding is left out of a maximum, and is zeros in a sum


@dataclass(frozen=True)
class Select:
    """Copies values. Each list gives an output position's place in the input, or -1 for a zero."""

    channels: Tensor
    rows: Tensor
    columns: Tensor


def copying(shape: Shape) -> Select:
    return Select(*map(torch.arange, shape))


@dataclass(frozen=True)
class Product:
    """For each image and row, the matrix product with another tensor, which takes the place of int8 weights.

    `keys`:   out[s, row, t] = Σc x[c, row, t] · other[c, row, s]
    `values`: out[d, row, t] = Σs x[s, row, t] · other[d, row, s]
    Each row is a phase, so that it can have scales of its own.
    """

    other: str
    role: Literal["keys", "values"]


@dataclass(frozen=True)
class Softmax:
    """Over the channels of each pixel."""

    log: bool = False
    lengths: tuple[int, ...] | None = None  # for each image, the channels that count; the others give zero


@dataclass(frozen=True)
class LayerNorm:
    """Over the channels of each pixel."""

    epsilon: float


Core = Conv | Pool | Select | Product | Softmax | LayerNorm


@dataclass(frozen=True)
class Operand:
    """A second input. It has the layer's channels, and as many pixels or an axis of size 1 that is repeated.

    A Softmax, a LayerNorm and a Product have none, and only a Select or a Pool is multiplied by one.
    """

    tensor: str
    use: Literal["add", "multiply"]


@dataclass(frozen=True, kw_only=True)
class Step:
    """What a layer reads, and its core."""

    name: str
    sources: tuple[str, ...]  # joined along their channels; only a Select has several
    core: Core
    shape: Shape  # of the output
    plane: Pair | None = None  # the height and width to read the sources as, if not their own; the area is the same
    macs: int = 0  # the network's own multiply-adds for one image
    operand: Operand | None = None

    @property
    def reads(self) -> tuple[str, ...]:
        other = [self.core.other] if isinstance(self.core, Product) else []
        return (*self.sources, *other, *([self.operand.tensor] if self.operand else []))

    @property
    def spread(self) -> Pair:
        """The output's rows and columns repeat their phases at these intervals."""
        if isinstance(self.core, Product):
            return self.shape[1], 1
        return self.core.spread if isinstance(self.core, Conv) else (1, 1)

    @property
    def phases(self) -> int:
        return math.prod(self.spread)


@dataclass(frozen=True)
class Port:
    """An input or an output as the user has it: one image's tensor, reshaped to `split`, permuted, and reshaped."""

    name: str
    tensor: str
    shape: Shape  # of the tensor
    dims: tuple[int, ...]  # the user's, without the batch
    split: tuple[int, ...] = (-1,)
    order: tuple[int, ...] = (0,)

    def from_engine(self, x: Tensor) -> Tensor:
        return x.reshape(len(x), *self.split).permute(0, *(axis + 1 for axis in self.order)).reshape(len(x), *self.dims)

    def to_engine(self, x: Tensor) -> Tensor:
        back = [self.order.index(axis) + 1 for axis in range(len(self.order))]
        return x.reshape(len(x), *(self.split[axis] for axis in self.order)).permute(0, *back).reshape(-1, *self.shape)


L = TypeVar("L", bound=Step)


@dataclass(frozen=True, kw_only=True)
class Graph(Generic[L]):
    inputs: tuple[Port, ...]
    layers: tuple[L, ...]  # each after those that it reads
    outputs: tuple[Port, ...]  # each is a layer's tensor
    constants: Mapping[str, Tensor] = field(default_factory=dict)  # [1, *shape]; only operands read them

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        constants = {name: (x.shape[1], x.shape[2], x.shape[3]) for name, x in self.constants.items()}
        layers = {layer.name: layer.shape for layer in self.layers}
        return {port.tensor: port.shape for port in self.inputs} | constants | layers

    @property
    def narrow(self) -> set[str]:
        """The tensors that stand in for weights, and so must fit int8."""
        return {layer.core.other for layer in self.layers if isinstance(layer.core, Product)}

    @property
    def macs(self) -> int:
        return sum(layer.macs for layer in self.layers)
