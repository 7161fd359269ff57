"""A window's run over a plane, for some tiles of output channels. It is a pass that need not fit the buffers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from cee_host.cnn.descriptor import Fields
from cee_host.cnn.engine import Engine, ceil_div
from cee_host.cnn.parameters import Stored
from cee_host.cnn.tensors import View
from cee_model.cnn.graph import Pair, Window


class Blocks(NamedTuple):
    view: View
    number: int


class Borrowed(NamedTuple):
    """One row of a tensor, in the place of weights."""

    role: Literal["keys", "values"]
    view: View
    pixels: int


@dataclass(frozen=True, kw_only=True)
class Sweep:
    engine: Engine
    inputs: Sequence[Blocks]  # one after the other in the input buffer
    plane: Pair  # their height and width
    images: int
    window: Window
    vectors: range | None = None  # of the inputs, that each tile reads; with none, tile n reads block n
    tiles: int
    channels: int  # from the first tile's first; the rest are zeros
    target: View
    operand: View | None = None
    stored: Stored
    weights: Literal["own", "ones"] | Borrowed = "ones"
    table: int | None = None  # its address
    mode: Fields  # of its SETUP
    reductions: Sequence[Fields] = ()  # of passes that come first; the plane is then one row

    @property
    def taps(self) -> int:
        """Columns that one step takes."""
        depthwise = self.vectors is None and self.weights == "own"
        return step_taps(self.window, self.engine) if depthwise else 1

    @cached_property
    def kernel_counts(self) -> tuple[int, int, int]:
        """A window's loops: its vectors, its columns and its rows."""
        return len(self.vectors or [0]), ceil_div(self.window.kernel[1], self.taps), self.window.kernel[0]

    @cached_property
    def steps(self) -> int:
        vectors, columns, rows = self.kernel_counts
        return vectors * columns * rows

    @cached_property
    def window_cycles(self) -> int:
        return max(self.steps, self.engine.parts, self.engine.beat_words)

    @property
    def shares_input(self) -> bool:
        """All its blocks are on chip at once."""
        return self.vectors is not None or bool(self.reductions)

    @cached_property
    def blocks(self) -> int:
        """That one tile needs on chip."""
        return sum(each.number for each in self.inputs) if self.shares_input else 1

    def reach(self, axis: int, outputs: range) -> range:
        """The input's rows or columns that lie under these outputs' windows."""
        window = self.window
        first = outputs.start * window.stride[axis] - window.padding[axis]
        end = first + (len(outputs) - 1) * window.stride[axis] + window.span(axis)
        return range(max(first, 0), min(end, self.plane[axis]))


def step_taps(window: Window, engine: Engine) -> int:
    """Of a depthwise convolution."""
    return engine.taps if window.dilation[1] == 1 else 1
