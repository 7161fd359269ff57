"""Collects a layer for each step of the work, and the copies that lay a view out as a step needs it."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cee_model.cnn.floating import FloatLayer
from cee_model.cnn.graph import Conv, Core, Pair, Select, Shape, Window, copying
from cee_model.cnn.importer.formulas import UNCHANGED
from cee_model.cnn.importer.views import (
    BATCH_RULE,
    MAX_LISTED,
    TANGLED,
    Factors,
    Layout,
    Offsets,
    View,
    among,
    count,
    counting,
    listed,
    require,
    without,
)


class Source(NamedTuple):
    tensor: str
    shape: Shape  # to read it as


class Builder:
    def __init__(self, batch: int) -> None:
        self.batch = batch
        self.label = ""  # for the layers of the node in hand
        self.shapes: dict[str, Shape] = {}
        self.steps: list[FloatLayer] = []
        self.constants: dict[str, Tensor] = {}
        self._selections: dict[tuple[Any, ...], Source] = {}

    def declare(self, shape: Shape, suffix: str = "") -> str:
        """A name for a new tensor. `fuse` drops the number."""
        name = f"{self.label}{suffix}#{len(self.shapes)}"
        self.shapes[name] = shape
        return name

    def constant(self, values: Tensor) -> str:
        name = self.declare((values.shape[0], values.shape[1], values.shape[2]), ".constant")
        self.constants[name] = values[None]
        return name

    def layer(
        self, sources: Source | list[Source], core: Core, shape: Shape, suffix: str = "", **fields: Any
    ) -> Source:
        sources = sources if isinstance(sources, list) else [sources]
        plane = next((source.shape[1:] for source in sources if source.shape != self.shapes[source.tensor]), None)
        name, tensors = self.declare(shape, suffix), tuple(source.tensor for source in sources)
        self.steps.append(FloatLayer(name=name, sources=tensors, core=core, shape=shape, plane=plane, **fields))
        return Source(name, shape)

    def copy(self, source: Source, suffix: str = "", **fields: Any) -> Source:
        return self.layer(source, copying(source.shape), source.shape, suffix, **fields)

    def stored(self, x: View) -> View:
        """The same values as a view of a whole tensor, with no formula left to apply."""
        formula, x = x.formula, replace(x, formula=UNCHANGED)
        if not x.whole:
            source = self.place(x, x.natural)
            x = replace(View.of(source.tensor, x.natural, x.parts, x.dims), shape=self.shapes[source.tensor])
        if formula == UNCHANGED:
            return x
        gain, bias = torch.tensor([float(formula.gain)]), torch.tensor([float(formula.bias)])
        require((gain + bias).isfinite(), "its constants must give a finite result")
        source = self.copy(Source(x.tensor, x.shape), gain=gain, bias=bias, activation=formula.activation)
        return replace(x, tensor=source.tensor)

    def applied(self, x: View) -> View:
        """The same values, with no formula left to apply."""
        return x if x.formula == UNCHANGED else self.stored(x)

    def place(self, x: View, layout: Layout) -> Source:
        """A tensor that holds the view in this layout."""
        assert x.formula == UNCHANGED
        images = listed(without(x.parts, layout.factors))
        require(np.array_equal(images, counting(self.batch, math.prod(x.shape))), BATCH_RULE)
        channels = [factor for factor in layout.factors if factor.reach >= x.area]
        pixels = [factor for factor in without(layout.factors, channels) if factor.reach]
        apart = x.start % x.area + sum(factor.reach for factor in pixels) < x.area
        require(apart and all(factor.steps_by(x.area) for factor in channels), TANGLED)
        if moving := among(layout.channels, pixels):
            source, made = self._pixels_to_channels(x, channels, moving)
        elif among(layout.rows + layout.columns, channels):
            source, made = self._channels_to_pixels(x, layout, channels)
        else:
            return self._selected(x, layout)
        y = View.of(source.tensor, made, x.parts, x.dims)
        return self.place(y, layout.moved(x.parts, [[factor] for factor in y.parts]))

    def _pixels_to_channels(self, x: View, channels: Factors, moving: Factors) -> tuple[Source, Layout]:
        before, window = x.covering(channels, moving)
        rows, columns = without(before.rows, moving), without(before.columns, moving)
        after = Layout(channels + among(before.factors, moving), rows, columns)
        weight = _one_hot(count(channels), count(moving)).view(-1, 1, *window.kernel)
        conv = Conv(window, count(channels), weight)
        return self.layer(self.place(x, before), conv, after.shape, ".transpose"), after

    def _channels_to_pixels(self, x: View, layout: Layout, channels: Factors) -> tuple[Source, Layout]:
        down, across = among(layout.rows, channels), among(layout.columns, channels)
        before = Layout(layout.channels + down + across, without(layout.rows, down), without(layout.columns, across))
        after = Layout(layout.channels, before.rows + down, before.columns + across)
        weight = _one_hot(after.shape[0], count(down + across))[..., None, None]
        conv = Conv(Window(before.shape[1:]), after.shape[0], weight, (count(down), count(across)))
        return self.layer(self.place(x, before), conv, after.shape, ".transpose"), after

    def _selected(self, x: View, layout: Layout) -> Source:
        channel, pixel = divmod(x.start, x.area)
        plane, rows, columns = _on_a_plane(x, layout, pixel)
        lists = [
            np.nan_to_num(p, nan=-1).astype(int) for p in (channel + listed(layout.channels) / x.area, rows, columns)
        ]
        source = Source(x.tensor, (x.shape[0], *plane))
        if not all(map(np.array_equal, lists, map(np.arange, source.shape))):
            key = (source, *(places.tobytes() for places in lists))
            if key not in self._selections:
                shape = len(lists[0]), len(rows), len(columns)
                self._selections[key] = self.layer(source, Select(*map(torch.from_numpy, lists)), shape, ".select")
            source = self._selections[key]
        return Source(source.tensor, layout.shape)


def _on_a_plane(x: View, layout: Layout, first: int) -> tuple[Pair, Offsets, Offsets]:
    """A height and width to read the tensor as, and the rows and columns of it that the layout takes."""
    rows, columns = listed(layout.rows), listed(layout.columns)
    for width in [len(columns)] * (len(rows) * len(columns) == x.area) + [x.shape[2]]:
        if not (rows % width > 0).any() and first % width + np.nanmax(columns) < width:
            return (x.area // width, width), first // width + rows / width, first % width + columns
    return (1, x.area), np.zeros(1), first + listed(layout.rows + layout.columns)


def _one_hot(groups: int, size: int) -> Tensor:
    """Weights that move values between channels and pixels, which a Select cannot do."""
    require(groups * size**2 <= MAX_LISTED, f"it needs an axis of {size:,} moved between channels and pixels: too long")
    return torch.eye(size).repeat(groups, 1)
