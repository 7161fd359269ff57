"""Small networks with random values for the benches, made without ONNX or calibration."""

import random
from dataclasses import replace
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor

from cee_model.arithmetic import WEIGHT_MAX, WEIGHT_MIN
from cee_model.cnn import rows
from cee_model.cnn.graph import Conv, Core, LayerNorm, Operand, Pool, Product, Select, Shape, Softmax, Window
from cee_model.cnn.network import GUARD, SEGMENTS, SLOPE_FRAC, Layer, Lines, Network
from cee_tb.kit.cnn.plain_networks import plain_layer, plain_port

INPUT = "input"
_SHIFT = 16


def any_size(most: int) -> int:
    """From 1 to `most`, with every count of bits as likely."""
    return random.randint(1, min(most, 2 ** random.randint(1, most.bit_length())))


class _Layers:
    """Collects layers whose outputs are about as large as their inputs."""

    def __init__(self, rng: Generator, shape: Shape) -> None:
        self.rng, self.shapes, self.layers = rng, {INPUT: shape}, list[Layer]()

    def add(self, name: str, source: str, core: Core, shape: Shape, gain: float = 1, **fields: Any) -> None:
        count = shape[0] * (shape[1] if isinstance(core, Product) else 1)
        extra = max(int(1 / gain).bit_length() - 1, 0)
        scale = torch.tensor(self.rng.uniform(0.5, 1, count) * gain * 2 ** (_SHIFT + extra)).long()
        fields = {"bias": self.values(8, count), "scale": scale, "shift": torch.tensor([_SHIFT + extra])} | fields
        self.layers.append(plain_layer(name, source, core, shape, **fields))
        self.shapes[name] = shape

    def conv(self, name: str, source: str, channels: int, window: Window, groups: int = 1, **fields: Any) -> None:
        weight = self.values(8, channels, self.shapes[source][0] // groups, *window.kernel).char()
        gain = fields.pop("gain", 1) / (74 * weight[0].numel() ** 0.5)
        self.add(name, source, Conv(window, groups, weight), (channels, *window.size), gain, **fields)

    def values(self, bits: int, *shape: int) -> Tensor:
        return torch.tensor(self.rng.integers(-(1 << bits - 1), 1 << bits - 1, shape))

    def lines(self, count: int) -> Lines:
        return Lines(self.values(12, count), self.values(SLOPE_FRAC + 1, count))

    def network(self) -> Network:
        """Every layer is an output, so that none is overwritten."""
        given, *outputs = (plain_port(name, shape) for name, shape in self.shapes.items())
        fracs = dict.fromkeys(self.shapes, 8)
        return Network(inputs=(given,), layers=tuple(self.layers), outputs=tuple(outputs), fracs=fracs)


def first_layers(network: Network, count: int) -> Network:
    return replace(network, layers=network.layers[:count], outputs=network.outputs[:count])


def long_rows(rng: Generator, channels: int, width: int) -> Network:
    """One residual layer on two rows, which can be long enough to fill bursts and FIFOs."""
    net = _Layers(rng, (channels, 2, width))
    net.add("residual", INPUT, Pool(Window((2, width)), "sum"), net.shapes[INPUT], operand=Operand(INPUT, "add"))
    return net.network()


def every_feature(rng: Generator, channels: int) -> Network:
    """A few thousand cycles through each mode of the datapath, on a 4x3 input. The first three layers need no table."""
    net, full, row = _Layers(rng, (3, 4, 3)), (channels, 3, 2), (channels, 1, 3)
    net.conv("strided", INPUT, channels, Window((3, 2), (2, 2), (1, 2), padding=(0, 1)))
    residual = {"operand": Operand("strided", "add"), "align": GUARD - 1, "low": 0}
    net.conv("depthwise", "strided", channels, Window((3, 2), (2, 3), padding=(1, 1)), channels, **residual)
    gate = {"operand": Operand("strided", "multiply"), "shift": torch.tensor([13]), "lines": net.lines(channels)}
    net.add("gate", "depthwise", Pool(Window((3, 2), (2, 2), padding=(1, 0)), "max"), full, 1, **gate)
    dilated = Window((3, 1), (2, 1), dilation=(2, 1), padding=(1, -1))
    net.conv("curve", "gate", channels, dilated, 2 - channels % 2, table=net.lines(SEGMENTS))
    shuffle = Select(torch.tensor(rng.permutation(channels)), torch.tensor([0]), torch.tensor([2, -1, 1]))
    net.add("shuffled", "curve", shuffle, row, plane=(1, 3))
    normalized = rows.layer_norm_fields(channels, 1e-5, 8) | {"lines": Lines(*net.values(10, 2, channels))}
    net.add("norm", "shuffled", LayerNorm(1e-5), row, 1, **normalized)
    net.conv("keys", "norm", channels, Window((1, 3)), gain=1 / 16, low=WEIGHT_MIN, high=WEIGHT_MAX)
    unbiased = {"bias": torch.tensor([0])}
    net.add("scores", "norm", Product("keys", "keys"), (3, 1, 3), 1 / (128 * channels**0.5), **unbiased)
    net.add("softmax", "scores", Softmax(), (3, 1, 3), **rows.softmax_fields(11))
    net.add("attention", "softmax", Product("keys", "values"), row, 1 / 1024, **unbiased)
    return net.network()
