"""The golden model: CEE-DGCNN in integers, bit for bit what the RTL must produce."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from cee_model import arithmetic
from cee_model.config import Config

TILE_VALUES = 1 << 16  # few enough to stay in the processor's cache through all layers


@dataclass(frozen=True)
class LayerTrace:
    """Every stage of one layer, each `[tokens, length]`."""

    x: Tensor
    left: Tensor
    right: Tensor
    conv: Tensor
    sigmoid: Tensor
    y: Tensor
    clamps: tuple[arithmetic.Clamped, arithmetic.Clamped]  # of `conv` and `y`

    @property
    def saturated(self) -> Tensor:
        return self.clamps[0].saturated | self.clamps[1].saturated


@dataclass(frozen=True)
class Outputs:
    """What the hardware gives."""

    logits: Tensor  # [tokens, classes]
    argmax: Tensor  # [tokens]; the lowest index on a tie
    saturated: Tensor  # [tokens]; some value of the token was clamped, in any layer or logit


@dataclass(frozen=True)
class Trace(Outputs):
    layers: list[LayerTrace]


@dataclass(frozen=True)
class IntegerModel:
    config: Config
    conv_weight: Tensor  # int8 [layers, 3]
    conv_bias: Tensor  # int16 [layers]
    fc_weight: Tensor  # int8 [classes, length]
    fc_bias: Tensor  # int16 [classes]

    @property
    def tile_tokens(self) -> int:
        """How many tokens `run` takes fastest."""
        return TILE_VALUES // self.config.length

    def layer(self, index: int, x: Tensor) -> LayerTrace:
        config, x = self.config, x.int()
        left, right = arithmetic.neighbours(x, config.dilations[index])
        taps, bias = self.conv_weight[index].int(), self.conv_bias[index].int()
        conv = arithmetic.mac(left, x, right, taps, bias, config.weight_frac)
        sigmoid = arithmetic.sigmoid(x if config.gate == "input" else conv.value, config.data_frac)
        y = arithmetic.gate(config.gate, x, conv.value, sigmoid)
        return LayerTrace(x, left, right, conv.value, sigmoid, y.value, (conv, y))

    def classify(self, y: Tensor) -> arithmetic.Clamped:
        return arithmetic.classify(y, self.fc_weight, self.fc_bias, self.config.fc_frac)

    def run(self, tokens: Tensor, visit: Callable[[int, LayerTrace], object] = lambda index, layer: None) -> Outputs:
        """Run int16 `[tokens, length]`. `visit` sees each layer before it is dropped."""
        saturated = torch.zeros(len(tokens), dtype=torch.bool)
        for index in range(self.config.layers):
            layer = self.layer(index, tokens)
            visit(index, layer)
            for clamp in layer.clamps:
                saturated |= clamp.any_saturated
            tokens = layer.y
        logits = self.classify(tokens)
        return Outputs(logits.value, logits.value.argmax(-1), saturated | logits.any_saturated)

    def trace(self, tokens: Tensor) -> Trace:
        """`run`, keeping every layer."""
        layers: list[LayerTrace] = []
        outputs = self.run(tokens, lambda index, layer: layers.append(layer))
        return Trace(**vars(outputs), layers=layers)

    def logits(self, tokens: Tensor) -> Tensor:
        return torch.cat([self.run(tile).logits for tile in tokens.split(self.tile_tokens)])
