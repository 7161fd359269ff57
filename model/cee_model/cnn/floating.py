"""A float network, in the engine's layers: what quantization starts from and is measured by."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import layer_norm

from cee_model.cnn import cores
from cee_model.cnn.cores import Tensors
from cee_model.cnn.graph import Graph, LayerNorm, Softmax, Step


@dataclass(frozen=True)
class Clip:
    """A ReLU, unless other bounds are given."""

    low: float = 0
    high: float = math.inf

    def __call__(self, x: Tensor) -> Tensor:
        return x.clamp(self.low, self.high)


@dataclass(frozen=True)
class Curve:
    """Any function of one value. The engine takes it from a table."""

    function: Callable[[Tensor], Tensor]

    def __call__(self, x: Tensor) -> Tensor:
        return self.function(x)


@dataclass(frozen=True)
class Slopes:
    """A PReLU."""

    below_zero: Tensor  # [channels]

    def __call__(self, x: Tensor) -> Tensor:
        return x.where(x >= 0, x * self.below_zero.view(-1, 1, 1))


Activation = Clip | Curve | Slopes


@dataclass(frozen=True, kw_only=True)
class FloatLayer(Step):
    """activation(core · gain + bias, plus or times the operand).

    A Softmax has no gain, bias or activation, and a LayerNorm has no activation. A Product has no bias. A layer that is
    multiplied by its operand has no gain.
    """

    gain: Tensor = field(default_factory=lambda: torch.ones(1))  # one, or one for each channel and phase
    bias: Tensor = field(default_factory=lambda: torch.zeros(1))  # likewise
    activation: Activation | None = None

    def before_operand(self, tensors: Tensors) -> Tensor:
        x = cores.source(self, tensors)
        if isinstance(self.core, Softmax):
            return _softmax(x, self.core)
        if isinstance(self.core, LayerNorm):
            y = layer_norm(x.movedim(1, -1), x.shape[1:2], eps=self.core.epsilon).movedim(-1, 1)
        else:
            y = cores.sums(self, x, tensors, torch.finfo(x.dtype).min)
        return y * cores.by_value(self, self.gain) + cores.by_value(self, self.bias)

    def before_activation(self, tensors: Tensors) -> Tensor:
        y = self.before_operand(tensors)
        if self.operand is None:
            return y
        return y + cores.operand(self, tensors) if self.operand.use == "add" else y * cores.operand(self, tensors)

    def activated(self, z: Tensor) -> Tensor:
        return self.activation(z) if self.activation else z


def _softmax(x: Tensor, core: Softmax) -> Tensor:
    masked = torch.arange(x.shape[1]).view(-1, 1, 1) >= torch.tensor(core.lengths or [x.shape[1]]).view(-1, 1, 1, 1)
    x = x.masked_fill(masked, -math.inf)
    return (x.log_softmax(1) if core.log else x.softmax(1)).masked_fill(masked, 0)


@dataclass(frozen=True, kw_only=True)
class FloatNetwork(Graph[FloatLayer]):
    def given(self, inputs: Sequence[Tensor]) -> dict[str, Tensor]:
        """The tensors that no layer writes. `inputs` are in the engine's layout."""
        return {port.tensor: x.float() for port, x in zip(self.inputs, inputs, strict=True)} | dict(self.constants)

    def run(self, inputs: Sequence[Tensor]) -> dict[str, Tensor]:
        """Every tensor of the network."""
        tensors = self.given(inputs)
        for layer in self.layers:
            tensors[layer.name] = layer.activated(layer.before_activation(tensors))
        return tensors
