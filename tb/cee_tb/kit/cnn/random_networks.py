"""Seeded integer networks that draw every operator, with shapes and constants that no quantizer would choose.

Each layer is run on the golden model as it is drawn, and scaled so that most of its values stay off the rails.
"""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cee_host.cnn.compiler import Program
from cee_host.cnn.engine import Engine, ceil_div
from cee_model.arithmetic import DATA_MAX, DATA_MIN, WEIGHT_MAX
from cee_model.cnn import cores, integer, rows
from cee_model.cnn.graph import (
    Conv,
    Core,
    LayerNorm,
    Operand,
    Pair,
    Pool,
    Product,
    Select,
    Shape,
    Softmax,
    Window,
)
from cee_model.cnn.network import GUARD, MAX_ALIGN, MAX_BIAS, MAX_SCALE, MAX_SHIFT, SEGMENTS, Layer, Lines, Network
from cee_model.errors import InputError
from cee_tb.kit.cnn.plain_networks import plain_layer, plain_network, plain_port
from cee_tb.kit.stimulus import corner_biased

_CORES = ("dense", "grouped", "depthwise", "max", "sum", "select", "keys", "values")
KINDS = (*_CORES, "softmax", "log_softmax", "layer_norm")
_OPERANDS, _ACTIVATIONS = ("add", "multiply"), ("table", "lines")


class Drawn(NamedTuple):
    network: Network
    inputs: list[Tensor]  # int16 [images, channels, height, width]

    @property
    def rows(self) -> Tensor:
        """As a checked job takes them."""
        return torch.cat([x.flatten(1) for x in self.inputs], 1)


def random_network(
    seed: int, engine: Engine, kinds: Sequence[str] = KINDS, images: int = 2, side: int = 5, tiles: int = 3
) -> Drawn:
    """A layer of each kind in turn, and those that feed them. All fit the engine's buffers.

    A kind may name an operand and an activation that it must have, as in "sum multiply table". `side` bounds each
    height and width, and `tiles` the channels. A Softmax's lengths tie the network to that number of images.
    """
    builder = _Builder(seed, engine, images, side, tiles * engine.cu_num)
    for kind in kinds:
        builder.fitting(*kind.split())
    return Drawn(builder.network(), [builder.tensors[name] for name in builder.inputs])


class _Builder:
    def __init__(self, seed: int, engine: Engine, images: int, side: int, widest: int) -> None:
        self.pick, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.engine, self.images, self.side, self.widest = engine, images, side, widest
        self.tensors: dict[str, Tensor] = {}
        self.inputs: list[str] = []
        self.constants: list[str] = []
        self.layers: list[Layer] = []
        self.wanted: Sequence[str] = ()  # of the layer that is being drawn

    def network(self) -> Network:
        whole = plain_network({name: self.shape(name) for name in self.inputs}, *self.layers)
        constants = {name: self.tensors[name] for name in self.constants}
        # An output that later layers read keeps its memory, and may be token-major.
        inner = [plain_port(layer.name, layer.shape) for layer in self.layers if self.chance(0.1)]
        outputs = tuple(dict.fromkeys([*whole.outputs, *inner]))
        return replace(whole, outputs=outputs, constants=constants, fracs=dict.fromkeys(self.tensors, 0))

    def fitting(self, kind: str, *wanted: str) -> None:
        """Draws until the layer's windows fit the engine's buffers."""
        draws: dict[str, Callable[[Any], object]] = {
            **dict.fromkeys(("dense", "grouped", "depthwise"), self.convolution),
            **dict.fromkeys(("max", "sum"), self.pooling),
            **dict.fromkeys(("keys", "values"), self.product),
            **dict.fromkeys(("softmax", "log_softmax", "layer_norm"), self.row),
            "select": self.selection,
        }
        for _ in range(100):
            before, self.wanted = (dict(self.tensors), self.inputs[:], self.constants[:], self.layers[:]), wanted
            try:
                draws[kind](kind)
                return
            except InputError:
                self.tensors, self.inputs, self.constants, self.layers = before
        raise InputError(f"no {kind} layer that was drawn fits {self.engine}")

    # Numbers and shapes

    def chance(self, share: float) -> bool:
        return self.pick.random() < share

    def channels(self) -> int:
        count = self.pick.randint(1, self.widest)
        whole = count + -count % self.engine.cu_num
        return self.pick.choice((count % 3 + 1, whole, whole, count, count, count, count))

    def length(self) -> int:
        return self.pick.choice((1, self.side, *(self.pick.randint(1, self.side) for _ in range(3))))

    def pair(self, *choices: int) -> Pair:
        return self.pick.choice(choices), self.pick.choice(choices)

    def window(self, plane: Pair, spread: Pair = (1, 1)) -> Window:
        """It may skip the start of the input, and stop short of its end or hang far over it."""
        kernel = self.pair(1, 1, 2, 3, 3, self.pick.randint(4, 7))
        kernel = self.pick.choice((kernel, kernel, kernel, (1, 1), plane))
        window = Window((1, 1), kernel, self.pair(1, 1, 1, 2, 3), self.pair(1, 1, 1, 2, 3))
        padding, size = [], []
        for axis, length in enumerate(plane):
            before, after = (self.pick.choice((0, window.span(axis) // 2, self.pick.randint(-2, 4))) for _ in "ab")
            padding.append(max(before, 1 - length))
            fitting = (padding[axis] + length + after - window.span(axis)) // window.stride[axis] + 1
            size.append(min(max(fitting, 1), ceil_div(self.side, spread[axis])))
        return replace(window, size=(size[0], size[1]), padding=(padding[0], padding[1]))

    def places(self, length: int, count: int, step: int = 1) -> Tensor:
        """Of a Select, along one axis. A slice starts at a multiple of `step`."""
        start, counting = self.pick.randrange(0, length, step), torch.arange(count)
        places = self.pick.choice(
            (
                counting + start,
                counting * self.pick.randint(1, 3),
                counting // self.pick.randint(2, 3),
                counting - self.pick.randint(1, 2),
                length - 1 - counting,
                torch.tensor(self.rng.integers(-1, length, count)),
            )
        )
        return places.where((places >= 0) & (places < length), -1) if self.chance(0.3) else places % length

    def lines(self, count: int) -> Lines:
        slopes = corner_biased(self.rng, count, self.pick.choice((12, 14, 18)))
        return Lines(corner_biased(self.rng, count) >> self.pick.choice((0, 3)), slopes.clamp(min=-MAX_SCALE))

    # Tensors

    def shape(self, name: str) -> Shape:
        _, channels, height, width = self.tensors[name].shape
        return channels, height, width

    def given(self, shape: Shape, bits: int = 16, constant: bool = False) -> str:
        name = f"{'constant' if constant else 'input'}{len(self.tensors)}"
        self.tensors[name] = corner_biased(self.rng, (1 if constant else self.images, *shape), bits).short()
        (self.constants if constant else self.inputs).append(name)
        return name

    def lively(self) -> list[str]:
        """The latest tensors that a layer can learn something from."""
        names = [name for name in list(self.tensors)[-6:] if name not in self.constants]
        return [name for name in names if len(self.tensors[name].unique()) > min(self.tensors[name].numel() // 4, 50)]

    def source(self) -> tuple[str, Pair]:
        """And the plane to read it as."""
        if not (names := self.lively()) or self.chance(0.2):
            names = [self.given((self.channels(), self.length(), self.length()))]
        name = self.pick.choice(names[-2:] + names)
        _, height, width = self.shape(name)
        if self.chance(0.2):
            height = self.pick.choice([each for each in range(1, height * width + 1) if height * width % each == 0])
        return name, (height, math.prod(self.shape(name)[1:]) // height)

    def shaped(self, shape: Shape, narrow: bool = False) -> str:
        """An input or a layer's output. A narrow one can take the place of weights."""
        if not narrow and (ready := [name for name in self.lively() if self.shape(name) == shape]):
            return self.pick.choice(ready)
        if self.chance(0.5):
            return self.given(shape, 8 if narrow else 16)
        source, plane = self.source()
        sizes = zip((self.shape(source)[0], *plane), shape, strict=True)
        core = Select(*(torch.arange(count) % length for length, count in sizes))
        layer = self.bare("resize", [source], plane, core, shape)
        bounds = {"low": -WEIGHT_MAX, "high": WEIGHT_MAX} if narrow else {}
        return self.add(self.scaled(layer, 6 if narrow else 12), **bounds)

    # Layers

    def convolution(self, kind: str) -> None:
        source, plane = self.source()
        inputs, spread = self.shape(source)[0], self.pair(1, 2, 3) if self.chance(0.25) else (1, 1)
        divisors = [each for each in range(2, inputs + 1) if inputs % each == 0] or [1]
        groups = {"dense": 1, "grouped": self.pick.choice(divisors), "depthwise": inputs}[kind]
        channels = inputs if kind == "depthwise" else groups * max(self.channels() // groups, 1)
        window = self.window(plane, spread)
        weight = corner_biased(self.rng, (channels * math.prod(spread), inputs // groups, *window.kernel), 8).char()
        height, width = (
            size * each - self.pick.randrange(each) for size, each in zip(window.size, spread, strict=True)
        )
        core = Conv(window, groups, weight, spread)
        self.finish(self.bare(kind, [source], plane, core, (channels, height, width)), "add")

    def pooling(self, kind: Literal["max", "sum"]) -> None:
        source, plane = self.source()
        core = Pool(self.window(plane), kind)
        self.finish(self.bare(kind, [source], plane, core, (self.shape(source)[0], *core.window.size)), *_OPERANDS)

    def selection(self, kind: str) -> None:
        source, plane = self.source()
        sources = [source, *(self.shaped((self.channels(), *plane)) for _ in range(self.pick.choice((0, 0, 1, 2))))]
        sizes = sum(self.shape(name)[0] for name in sources), *plane
        counts = (self.channels(), self.engine.cu_num ** self.chance(0.5)), (self.length(), 1), (self.length(), 1)
        channels, ys, xs = (
            torch.arange(size) if self.chance(0.35) and size <= self.widest else self.places(size, *count)
            for size, count in zip(sizes, counts, strict=True)
        )
        shape = len(channels), len(ys), len(xs)
        self.finish(self.bare(kind, sources, plane, Select(channels, ys, xs), shape), *_OPERANDS)

    def product(self, role: Literal["keys", "values"]) -> None:
        source, (heads, tokens) = self.source()
        inner, channels = self.shape(source)[0], self.channels()
        other = self.shaped((inner, heads, channels) if role == "keys" else (channels, heads, inner), narrow=True)
        self.finish(self.bare(role, [source], (heads, tokens), Product(other, role), (channels, heads, tokens)))

    def row(self, kind: str) -> None:
        source, plane = self.source()
        channels = self.shape(source)[0]
        core: Core
        if kind == "layer_norm":
            core = LayerNorm(10 ** self.pick.uniform(-12, -2))
            frac = min(self.pick.randint(4, 16), rows.finest_layer_norm_source(channels, core.epsilon))
            fields = rows.layer_norm_fields(channels, core.epsilon, frac) | {"lines": self.lines(channels)}
        else:
            lengths = tuple(self.pick.randint(1, channels) for _ in range(self.images))
            core = Softmax(kind == "log_softmax", lengths if self.chance(0.5) else None)
            frac = _bits(self.tensors[source]) - self.pick.randint(-1, 4)
            fields = rows.softmax_fields(frac, rows.EXPONENT_FRAC - core.log * self.pick.randint(0, 3))
        self.add(self.bare(kind, [source], plane, core, (channels, *plane)), **fields)

    def bare(self, kind: str, sources: list[str], plane: Pair, core: Core, shape: Shape) -> Layer:
        own = all(self.shape(name)[1:] == plane for name in sources)
        return plain_layer(kind, sources[0], core, shape, sources=tuple(sources), plane=None if own else plane)

    def option(self, choices: Sequence[Any]) -> Any:
        """One of them or none, unless the kind names one."""
        return self.pick.choice([each for each in choices if each in self.wanted] or [None, None, *choices])

    def finish(self, layer: Layer, *uses: str) -> None:
        """Gives a linear core its operand, its constants, its bounds and its activation."""
        (channels, height, width), bits = layer.shape, self.pick.choice((8, 11, 12, 13, 14, 15))
        if use := self.option(uses):
            plane = self.pick.choice([(height, width)] * 2 + [(1, 1), (1, width), (height, 1), (1, height * width)])
            shape = (channels, *plane)
            name = self.given(shape, constant=True) if self.chance(0.3) else self.shaped(shape)
            align = min(max(GUARD + bits - 1 - _bits(self.tensors[name]), 0), MAX_ALIGN)
            align = self.pick.choice([align] * 6 + [0, self.pick.randint(0, MAX_ALIGN)])
            layer = replace(layer, operand=Operand(name, use), align=align)
        fields: dict[str, Any] = {}
        if activation := self.option(_ACTIVATIONS):
            fields[activation] = self.lines(SEGMENTS if activation == "table" else channels)
        if self.chance(0.3):
            low, high = (min(self.pick.randrange(1 << bits, 4 << bits), DATA_MAX) for _ in "lh")
            fields |= {"low": self.pick.choice((0, -low, DATA_MIN)), "high": self.pick.choice((high, DATA_MAX))}
        self.add(self.scaled(layer, bits), **fields)

    def scaled(self, layer: Layer, bits: int) -> Layer:
        """With constants that give most values about so many bits, and a few that are anywhere in their ranges."""
        count = self.pick.choice([1] + [layer.shape[0] * layer.phases] * 4)
        size = _bits(integer.trace_layer(layer, self.tensors).sums)
        bias = corner_biased(self.rng, count, min(max(size, 2), 31))
        scale = corner_biased(self.rng, count, 18).clamp(min=-MAX_SCALE)
        scale = scale.where(scale != 0, 1)
        gain = scale.abs().log2().ceil().long()
        if layer.operand and layer.operand.use == "multiply":
            gain = torch.tensor(self.rng.integers(-1, 2, count)) + _bits(cores.operand(layer, self.tensors))
        wild = torch.tensor(self.rng.random((2, count)) < 0.04 * (count > 1))
        shift = torch.tensor(self.rng.integers(0, MAX_SHIFT + 1, count)).where(wild[0], size + gain - bits)
        bias = corner_biased(self.rng, count, 32).clamp(min=-MAX_BIAS).where(wild[1], bias)
        return replace(layer, bias=bias, scale=scale, shift=shift.clamp(0, MAX_SHIFT))

    def add(self, layer: Layer, **fields: Any) -> str:
        layer = replace(layer, name=f"{layer.name}{len(self.tensors)}", **fields)
        alone = plain_network({name: self.shape(name) for name in layer.reads}, layer)
        Program(alone, self.engine, self.images)  # refuses a layer that does not fit
        self.tensors[layer.name] = integer.trace_layer(layer, self.tensors).output
        self.layers.append(layer)
        return layer.name


def _bits(values: Tensor) -> int:
    """Of their root mean square."""
    return int(values.double().square().mean().sqrt()).bit_length()
