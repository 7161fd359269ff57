"""A quantized network, as the engine runs it. Every tensor is int16 `[images, channels, height, width]`.

A 1-D tensor has width 1. A fully connected layer is a convolution whose kernel covers its input, and an
operator that stands alone follows a depthwise 1x1 convolution that copies its input.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from cee_model import arithmetic

Pair = tuple[int, int]  # along the height, along the width
Shape = tuple[int, int, int]  # channels, height, width
Frac = Tensor | int  # an integer stands for itself * 2^-frac: float64 [channels, 1, 1], or one count for all channels

SCALE_FRAC = 24  # of scales and reciprocals
MAX_SCALE = (1 << SCALE_FRAC) - 1
MAX_OPERAND_SHIFT = 39
GATE_FRAC = 8  # of the sigmoid's input
LRN_FRAC = 20  # of the LRN factor, which is also at most MAX_SCALE
LRN_SEGMENTS = 248
MAX_LRN_REACH = 2


def image_shape(dims: Sequence[int]) -> Shape:
    """Of one image in a batch with two to four axes."""
    channels, height, width = (*dims[1:], 1, 1)[:3]
    return channels, height, width


@dataclass(frozen=True)
class Window:
    size: Pair  # of the output; this implies the padding after the input
    kernel: Pair = (1, 1)
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    padding: Pair = (0, 0)  # before the input

    @property
    def taps(self) -> int:
        return self.kernel[0] * self.kernel[1]

    def span(self, axis: int) -> int:
        """Input positions from the first tap to the last."""
        return (self.kernel[axis] - 1) * self.dilation[axis] + 1


@dataclass(frozen=True)
class Conv:
    window: Window
    groups: int
    weight: Tensor  # int8 [out channels, in channels / groups, *kernel]
    bias: Tensor  # int32 [out channels], in the units of the sum
    scale: Tensor  # int32 [out channels], 0 to 2^24 - 1


@dataclass(frozen=True)
class Lrn:
    reach: int  # channels on each side
    base: Tensor  # int32 [LRN_SEGMENTS]: the factor at each segment's start, 0 to 2^24 - 1
    drop: Tensor  # int32 [LRN_SEGMENTS]: how far it falls across the segment, 0 to base


@dataclass(frozen=True)
class Pool:
    window: Window
    kind: Literal["max", "average"]  # padding is left out of a maximum, and is zeros in an average


@dataclass(frozen=True)
class Operand:
    """A second input, of the shape that the layer has before pooling."""

    tensor: int
    use: Literal["add", "gate"]
    shift: int = 0  # aligns an addend: SCALE_FRAC + the layer's fraction bits - the operand's


@dataclass(frozen=True)
class Layer:
    name: str
    source: int  # tensor 0 is the input, and tensor n + 1 is the output of layer n
    core: Conv | Lrn
    shape: Shape  # of the output
    frac: Frac  # of the output
    macs: int  # the network's own multiply-adds for one image; 0 for a copy or an LRN
    operand: Operand | None = None
    relu: bool = False
    pool: Pool | None = None


@dataclass(frozen=True)
class Network:
    shape: Shape  # of the input
    frac: Frac
    layers: tuple[Layer, ...]  # the last one's output is the network's

    @property
    def shapes(self) -> list[Shape]:
        return [self.shape, *(layer.shape for layer in self.layers)]

    def encode(self, images: Tensor) -> arithmetic.Clamped:
        """Float inputs as the engine takes them."""
        return arithmetic.quantize(images.double() * 2.0**self.frac, 0)

    def decode(self, values: Tensor, layer: int = -1) -> Tensor:
        """A layer's output as floats, without any channels that only fill a word of memory."""
        return (values[..., : self.layers[layer].shape[0], :, :] * 2.0 ** -self.layers[layer].frac).float()
