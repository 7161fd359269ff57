"""CEE-DGCNN in floats, for training: the integer model's formulas with no rounding and an exact sigmoid."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from cee_model.arithmetic import Gate, neighbours

INITIAL_SIDE_TAP = 0.125


class FloatLayer(NamedTuple):
    """The stages of one layer, each `[tokens, length]`."""

    conv: Tensor
    sigmoid: Tensor
    y: Tensor


class FloatTrace(NamedTuple):
    layers: list[FloatLayer]
    logits: Tensor  # [tokens, classes]


class FloatModel(nn.Module):
    def __init__(self, length: int, dilations: Sequence[int], gate: Gate, classes: int) -> None:
        super().__init__()
        self.dilations, self.gate = tuple(dilations), gate
        # Each layer starts near the identity, so that a deep stack neither fades nor explodes.
        # Side taps of opposite signs keep the gain near 1 at every frequency.
        side = INITIAL_SIDE_TAP * torch.randn(len(dilations)).sign()
        centre = torch.full_like(side, 0.0 if gate == "glu" else 1.0)
        self.conv_weight = nn.Parameter(torch.stack([side, centre, -side], dim=1))
        self.conv_bias = nn.Parameter(torch.zeros(len(dilations)))
        self.classifier = nn.Linear(length, classes)

    def layer(self, index: int, x: Tensor) -> FloatLayer:
        left, right = neighbours(x, self.dilations[index])
        taps = self.conv_weight[index]
        conv = taps[0] * left + taps[1] * x + taps[2] * right + self.conv_bias[index]
        sigmoid = torch.sigmoid(x if self.gate == "input" else conv)
        base, other = (conv, x) if self.gate == "input" else (x, conv)
        step = other if self.gate == "glu" else other - base
        return FloatLayer(conv, sigmoid, base + sigmoid * step)

    def trace(self, tokens: Tensor) -> FloatTrace:
        """Run `[tokens, length]` and keep every layer."""
        layers = []
        for index in range(len(self.dilations)):
            layers.append(self.layer(index, tokens))
            tokens = layers[-1].y
        return FloatTrace(layers, self.classifier(tokens))

    def forward(self, tokens: Tensor) -> Tensor:
        for index in range(len(self.dilations)):
            tokens = self.layer(index, tokens).y
        logits: Tensor = self.classifier(tokens)
        return logits
