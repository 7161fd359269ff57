"""The golden model: CEE-DGCNN in integers, bit for bit what the RTL must produce."""

from dataclasses import dataclass

import torch
from torch import Tensor

from cee_model import arithmetic
from cee_model.config import Config


@dataclass(frozen=True)
class LayerTrace:
    """Every stage of one layer, each `[tokens, length]`."""

    x: Tensor
    left: Tensor
    right: Tensor
    conv: Tensor
    sigmoid: Tensor
    y: Tensor
    saturated: Tensor


@dataclass(frozen=True)
class Trace:
    """A whole forward pass."""

    layers: list[LayerTrace]
    logits: Tensor  # [tokens, classes]
    argmax: Tensor  # [tokens]; the lowest index on a tie
    saturated: Tensor  # [tokens]; some value of the token was clamped, in any layer or logit


@dataclass(frozen=True)
class IntegerModel:
    config: Config
    conv_weight: Tensor  # int8 [layers, 3]
    conv_bias: Tensor  # int16 [layers]
    fc_weight: Tensor  # int8 [classes, length]
    fc_bias: Tensor  # int16 [classes]

    def layer(self, index: int, x: Tensor) -> LayerTrace:
        config, x = self.config, x.int()
        left, right = arithmetic.neighbours(x, config.dilations[index])
        taps, bias = self.conv_weight[index].int(), self.conv_bias[index].int()
        conv = arithmetic.mac(left, x, right, taps, bias, config.weight_frac)
        sigmoid = arithmetic.sigmoid(x if config.gate == "input" else conv.value, config.data_frac)
        y = arithmetic.gate(config.gate, x, conv.value, sigmoid)
        return LayerTrace(x, left, right, conv.value, sigmoid, y.value, conv.saturated | y.saturated)

    def classify(self, y: Tensor) -> arithmetic.Clamped:
        return arithmetic.classify(y, self.fc_weight, self.fc_bias, self.config.fc_frac)

    def trace(self, tokens: Tensor) -> Trace:
        """Run int16 `[tokens, length]` and keep every stage."""
        layers, y = [], tokens
        for index in range(self.config.layers):
            layers.append(self.layer(index, y))
            y = layers[-1].y
        logits = self.classify(y)
        stages = [layer.saturated for layer in layers] + [logits.saturated]
        saturated = torch.stack([stage.any(-1) for stage in stages]).any(0)
        return Trace(layers, logits.value, logits.value.argmax(-1), saturated)

    def logits(self, tokens: Tensor) -> Tensor:
        """Run int16 `[tokens, length]` and keep only the result."""
        for index in range(self.config.layers):
            tokens = self.layer(index, tokens).y
        return self.classify(tokens).value
