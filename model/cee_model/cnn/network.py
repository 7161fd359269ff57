"""A quantized network, as the engine runs it. Its tensors are int16, and its weights int8."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from torch import Tensor

from cee_model import arithmetic
from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_model.cnn.graph import Graph, Step

# An integer stands for itself * 2^-frac. A tensor of them is float64 and broadcasts to [channels, height, width].
Frac = Tensor | int

MAX_BIAS = (1 << 31) - 1
MAX_SCALE = (1 << 17) - 1  # of either sign; also the largest slope
MAX_SHIFT = 63
GUARD = 7  # fraction bits that a scaled sum keeps until its addend has joined it
MAX_ALIGN = 22
SLOPE_FRAC = 12
SEGMENTS = 512


@dataclass(frozen=True)
class Lines:
    """Straight lines: base + round(slope * distance, SLOPE_FRAC)."""

    base: Tensor  # int16 values
    slope: Tensor


@dataclass(frozen=True, kw_only=True)
class Layer(Step):
    """docs/networks/arithmetic.md has the formulas. It has a `table` or `lines`, and only a LayerNorm has both."""

    bias: Tensor  # these three are int64, and have one value, or one for each channel and phase
    scale: Tensor
    shift: Tensor
    align: int = GUARD  # an addend is shifted left by this: GUARD, plus the layer's fraction bits less its own
    low: int = DATA_MIN  # the bounds of the rescaled value
    high: int = DATA_MAX
    table: Lines | None = None  # one for each segment of the rescaled value
    lines: Lines | None = None  # one for each channel; only for negative values, except in a LayerNorm
    row_constant: int = 0  # a LayerNorm's epsilon, or a Softmax's log 4, as `rows` needs them


@dataclass(frozen=True, kw_only=True)
class Network(Graph[Layer]):
    fracs: Mapping[str, Frac]  # of each tensor

    def given(self, inputs: Sequence[Tensor]) -> dict[str, Tensor]:
        """The tensors that no layer writes. `inputs` are int16, in the engine's layout."""
        return {port.tensor: x for port, x in zip(self.inputs, inputs, strict=True)} | dict(self.constants)

    def encode(self, tensor: str, values: Tensor) -> arithmetic.Clamped:
        return arithmetic.quantize(values.double() * 2.0 ** self.fracs[tensor], 0)

    def decode(self, tensor: str, values: Tensor) -> Tensor:
        return (values * 2.0 ** -self.fracs[tensor]).float()
