"""An ONNX value as a view of an engine tensor, so that reshaping, transposing and indexing make no layer.

A view's values, in ONNX's order, are counted by its *factors* as a number is by its digits. A value's place in the
flattened engine tensor is the view's `start`, plus one offset from each factor.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cee_model.cnn.graph import Shape, Window
from cee_model.cnn.importer.formulas import UNCHANGED, Formula
from cee_model.errors import InputError

MAX_AXIS = 1 << 20  # above anything that the engine runs
MAX_LISTED = 1 << 24  # offsets in one list
TANGLED = "a reshape before it has mixed the axes in a way that the engine cannot follow"
BATCH_RULE = "it must keep the images of a batch apart, and in order"

Dims = tuple[int, ...]  # an ONNX shape, with the batch
Offsets = NDArray[np.float64]  # NaN stands for a zero of padding


def require(holds: object, rule: str) -> None:
    if not holds:
        raise InputError(rule)


def counting(size: int, step: float = 1) -> Offsets:
    require(size <= MAX_AXIS, f"an axis is {size:,} long, and the limit is {MAX_AXIS:,}")
    return np.arange(size, dtype=np.float64) * step


@dataclass(frozen=True, eq=False)
class Factor:
    offsets: Offsets  # the least is 0

    def __len__(self) -> int:
        return len(self.offsets)

    @cached_property
    def reach(self) -> int:
        return int(np.nanmax(self.offsets))

    def steps_by(self, unit: int) -> bool:
        return not (self.offsets % unit > 0).any()

    def split(self, size: int) -> tuple["Factor", "Factor"]:
        grid = self.offsets.reshape(size, -1)
        outer, inner = (Factor(np.fmin.reduce(grid, axis)) for axis in (1, 0))
        require(np.array_equal(listed([outer, inner]), self.offsets, equal_nan=True), TANGLED)
        return outer, inner


Factors = list[Factor]


def count(factors: Iterable[Factor]) -> int:
    return math.prod(map(len, factors))


def listed(factors: Sequence[Factor]) -> Offsets:
    """The offsets of several factors taken as one."""
    require(count(factors) <= MAX_LISTED, f"it would rearrange over {MAX_LISTED:,} positions one by one")
    return reduce(lambda outer, factor: np.add.outer(outer, factor.offsets).ravel(), factors, np.zeros(1))


def among(factors: Iterable[Factor], others: Factors) -> Factors:
    return [factor for factor in factors if factor in others]


def without(factors: Iterable[Factor], others: Factors) -> Factors:
    return [factor for factor in factors if factor not in others]


class Layout(NamedTuple):
    """Which of a view's factors make each axis of an engine tensor. It leaves out only the batch."""

    channels: Factors
    rows: Factors
    columns: Factors

    @property
    def shape(self) -> Shape:
        return count(self.channels), count(self.rows), count(self.columns)

    @property
    def factors(self) -> Factors:
        return self.channels + self.rows + self.columns

    def moved(self, old: Factors, new: Sequence[Factors]) -> "Layout":
        """The same layout for a view that has the factors `new[i]` in place of `old[i]`."""
        return Layout(*([part for factor in axis for part in new[old.index(factor)]] for axis in self))


@dataclass(frozen=True, eq=False)
class View:
    dims: Dims
    tensor: str
    shape: Shape  # of the tensor
    factors: Factors  # need not line up with `dims`
    start: int = 0
    formula: Formula = UNCHANGED  # still to be applied to what the view shows

    @staticmethod
    def of(tensor: str, layout: Layout, order: Factors, dims: Dims) -> "View":
        """All of a tensor that has this layout. `order` has the factors in ONNX's order; only their sizes count."""
        nested = without(order, layout.factors) + layout.factors
        steps = {factor: count(nested[index + 1 :]) for index, factor in enumerate(nested)}
        return View(dims, tensor, layout.shape, [Factor(counting(len(f), steps[f])) for f in order if len(f) > 1])

    @staticmethod
    def plain(tensor: str, dims: Dims, channel_axis: int = 1, batch_axis: int = 0) -> "View":
        """A tensor whose width is the last of the other axes."""
        order = [Factor(counting(size)) for size in dims]
        channels = [order[channel_axis]]
        pixels = without(order, [order[batch_axis], *channels])
        return View.of(tensor, Layout(channels, pixels[:-1], pixels[-1:]), order, dims)

    @cached_property
    def axes(self) -> list[Factors]:
        """The factors of each of `dims`."""
        left, axes = self.factors[::-1], list[Factors]()
        for size in self.dims:
            axes.append([])
            while size > 1:
                factor = left.pop()
                if size % len(factor) == 0:
                    axes[-1].append(factor)
                    size //= len(factor)
                elif len(factor) % size == 0:
                    left += factor.split(size)[::-1]
                else:
                    left.append(Factor(listed([factor, left.pop()])))
        return axes

    @cached_property
    def parts(self) -> Factors:
        """The factors, split to line up with `dims`."""
        return list(chain(*self.axes))

    @cached_property
    def whole(self) -> bool:
        """Whether it shows each of the tensor's values once, and only the order of its axes may differ."""
        step = 1
        for factor in sorted(self.factors, key=lambda factor: factor.reach):
            if not np.array_equal(factor.offsets, np.arange(len(factor)) * step):
                return False
            step *= len(factor)
        return step % math.prod(self.shape) == 0

    @property
    def area(self) -> int:
        return self.shape[1] * self.shape[2]

    @property
    def batch(self) -> Factors:
        return [factor for factor in self.parts if factor.reach >= math.prod(self.shape)]

    @cached_property
    def natural(self) -> Layout:
        """The layout that is the least work to make."""
        parts = self.in_order(without(self.parts, self.batch))
        channels = [factor for factor in parts if factor.reach >= self.area]
        if not channels and self.shape[0] == 1 and parts and not parts[0].reach:  # the one channel, repeated or padded
            channels = parts[:1]
        pixels = without(parts, channels)
        rows = [f for f in pixels if f.steps_by(self.shape[2]) and (f.reach or f is not pixels[-1])]
        return Layout(channels, rows, without(pixels, rows))

    def in_order(self, factors: Factors) -> Factors:
        """As the tensor has them, if that may save a copy."""
        return sorted(factors, key=lambda factor: -factor.reach) if self.whole else factors

    def with_channels(self, factors: Factors) -> Layout:
        channels, rows, columns = self.natural
        return Layout(self.in_order(factors), without(rows + channels, factors), without(columns, factors))

    def covering(self, channels: Factors, covered: Factors) -> tuple[Layout, Window]:
        """A layout, and a window that covers just `covered` at each position of the other pixels."""
        others, rows, columns = (without(axis, channels) for axis in self.natural)
        layout = Layout(channels, rows + others, columns)
        if any(axis != without(axis, covered) + among(axis, covered) for axis in layout[1:]):
            kept, covered = without(rows + columns + others, covered), among(layout.factors, covered)
            outer = self.area > covered[-1].reach > max(factor.reach for factor in kept)
            layout = Layout(channels, covered, kept) if outer else Layout(channels, kept, covered)
        size = count(without(layout.rows, covered)), count(without(layout.columns, covered))
        kernel = count(among(layout.rows, covered)), count(among(layout.columns, covered))
        return layout, Window(size, kernel, (kernel[0] if size[0] > 1 else 1, kernel[1] if size[1] > 1 else 1))

    def reshaped(self, dims: Iterable[int]) -> "View":
        return replace(self, dims=tuple(dims))

    def transposed(self, order: Sequence[int]) -> "View":
        require(sorted(order) == list(range(len(self.dims))), "it must name each axis once")
        factors = [factor for axis in order for factor in self.axes[axis]]
        return replace(self, dims=tuple(self.dims[axis] for axis in order), factors=factors)

    def indexed(self, axis: int, places: Offsets) -> "View":
        """The view of these places along one axis."""
        if np.array_equal(places, np.arange(self.dims[axis])):
            return self
        require(not among(self.axes[axis], self.batch), BATCH_RULE)
        offsets = listed(self.axes[axis])[np.nan_to_num(places).astype(int)] + places * 0
        require(not np.isnan(offsets).all(), "its result must hold some of its input")
        least = int(np.nanmin(offsets))
        axes = [*self.axes[:axis], [Factor(offsets - least)] * (len(places) > 1), *self.axes[axis + 1 :]]
        dims = (*self.dims[:axis], len(places), *self.dims[axis + 1 :])
        return replace(self, dims=dims, factors=list(chain(*axes)), start=self.start + least)

    def expanded(self, dims: Dims) -> "View":
        view = self.reshaped((1,) * (len(dims) - len(self.dims)) + self.dims)
        for axis, size in enumerate(dims):
            if view.dims[axis] != size:
                require(view.dims[axis] == 1, f"a shape of {list(self.dims)} does not broadcast to {list(dims)}")
                view = view.indexed(axis, counting(size, 0))
        return view

    def unpadded(self, axis: int) -> tuple["View", int]:
        """Without the zeros at the ends of an axis, and how many of them came first."""
        real = np.flatnonzero(~np.isnan(listed(self.axes[axis])))
        return self.indexed(axis, counting(real[-1] + 1)[real[0] :]), int(real[0])

    def beside(self, other: "View", layout: Layout) -> tuple["View", Layout]:
        """This view, broadcast to another's dims, and the layout that lines it up with the other's."""
        view = self.expanded(other.dims).reshaped(map(len, other.parts))
        return view, layout.moved(other.parts, view.axes)

    def shows_same_as(self, other: "View") -> bool:
        """Before their formulas."""
        ours, theirs = ((x.tensor, x.start, x.dims, [f.offsets.tobytes() for f in x.factors]) for x in (self, other))
        return ours == theirs
