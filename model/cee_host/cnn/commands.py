"""The loads and passes of a program, and their descriptors' fields."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from cee_host.cnn.descriptor import Fields, jumps
from cee_host.cnn.engine import ceil_div
from cee_host.cnn.sweep import Borrowed, Sweep
from cee_host.cnn.tensors import View
from cee_host.cnn.tiling import Patch

Counts = tuple[int, int, int, int]  # blocks, images, rows and columns
PARAMETER_TARGETS = ("weights", "channels", "table")


class Load(NamedTuple):
    target: str
    place: int
    source: int  # from the start of the parameters, or of the tensors
    words: int  # of each range
    after: int  # passes
    loops: tuple[tuple[int, int], ...] = ()  # each a count and a stride, the innermost first
    part: int = 0

    @classmethod
    def of_beats(cls, target: str, beat: int, view: View, counts: Counts, size: int, after: int) -> "Load":
        """Beats of `size` words that follow one another in memory make one range."""
        words, loops = size, list[tuple[int, int]]()
        for count, stride in zip(counts[::-1], view[:0:-1], strict=True):
            if not loops and stride == words:
                words *= count
            elif count > 1:
                loops.append((count, stride))
        return cls(target, beat * size, view.start, words, after, tuple(loops))

    @property
    def ranges(self) -> int:
        return math.prod(count for count, _ in self.loops)

    def fields(self, origin: int) -> Fields:
        counts, strides = zip(*self.loops, *[(1, 0)] * (4 - len(self.loops)), strict=True)
        return {
            "target": self.target,
            "place": self.place,
            "part": self.part,
            "source": origin + self.source,
            "words": self.words - 1,
            "counts": [count - 1 for count in counts],
            "jumps": jumps(counts, strides),
        }


class Places(NamedTuple):
    """Where a pass's data starts in each buffer."""

    input: int
    weights: int
    channels: int
    operand: int
    table: int


@dataclass(frozen=True)
class Pass:
    layer: int
    sweep: Sweep
    patch: Patch
    tiles: range
    places: Places
    after: int  # loads
    reduction: Fields | None = None  # then its columns are the blocks of a pixel, and its rows are the pixels
    stands_for: float = 1  # passes like it; only a sketch leaves any out

    @property
    def counts(self) -> tuple[int, int, int, int]:
        """Of its results: the columns, rows, images and tiles."""
        if self.reduction:
            return self.sweep.engine.blocks(self.sweep.channels), len(self.patch.columns), 1, 1
        return len(self.patch.columns), len(self.patch.rows), len(self.patch.images), len(self.tiles)

    @property
    def window_counts(self) -> tuple[int, int, int, int]:
        """With each row's calibration window."""
        columns, rows, images, tiles = self.counts
        return columns + isinstance(self.sweep.weights, Borrowed), rows, images, tiles

    @property
    def target(self) -> View:
        return self.sweep.target.at(self.tiles.start, *(axis.start for axis in self.patch))

    @property
    def contiguous(self) -> bool:
        return self.sweep.target.column == self.sweep.engine.beat_words

    def setup(self, origin: int) -> Fields:
        """`origin` is the tensors' first word."""
        sweep, places, counts, target = self.sweep, self.places, self.window_counts, self.target
        cu, pixels = sweep.engine.cu_num, math.prod(counts[:3])
        live = sweep.channels if self.reduction else sweep.channels - self.tiles.start * cu
        ranges = (1 if self.contiguous else self.counts[0], *counts[1:])
        return {
            **(self.reduction or sweep.mode),
            "depthwise": sweep.vectors is None,
            "table_slot": places.table,
            "weight_start": places.weights,
            "weight_jumps": jumps((sweep.steps, pixels, counts[3]), self._weight_strides()),
            "channel_start": places.channels,
            "live_start": live if self.reduction else min(max(live, 0), len(self.tiles) * cu),
            "live_jumps": jumps(counts, (-cu, 0, 0, 0) if self.reduction else (0, 0, 0, -cu)),
            "operand_start": places.operand,
            "operand_jumps": jumps(counts, self._operand_strides()),
            "contiguous": self.contiguous,
            "output_start": origin + target.start,
            "output_jumps": jumps(ranges, target[:0:-1]),
        }

    def run(self) -> Fields:
        sweep, window, patch, counts = self.sweep, self.sweep.window, self.patch, self.window_counts
        rows, columns = sweep.reach(0, patch.rows), sweep.reach(1, patch.columns)
        (down, across), width = window.stride, len(columns)
        y = patch.rows.start * down - window.padding[0] - rows.start
        x = patch.columns.start * across - window.padding[1] - columns.start - (counts[0] - self.counts[0])
        image = len(rows) * width
        block, first_part = len(patch.images) * image, sweep.vectors.start if sweep.vectors else 0
        vectors, *kernel = sweep.kernel_counts
        tap = sweep.taps * window.dilation[1]
        strides = [block, tap, window.dilation[0] * width, across, down * width, image, 0 if sweep.vectors else block]
        if self.reduction:
            strides[3:5], down, across = (block, 1), 0, 0
        blocks = ceil_div(first_part + vectors, sweep.engine.parts)
        return {
            "counts": [count - 1 for count in (*sweep.kernel_counts, *self.counts)],
            "input_start": self.places.input + y * width + x,
            "input_jumps": jumps((blocks, *kernel, *counts), strides),
            "first_part": first_part,
            "height": len(rows),
            "width": width,
            "y_start": y,
            "y_jumps": jumps((kernel[1], *counts[:3]), (window.dilation[0], 0, down, 0)),
            "x_start": x,
            "x_jumps": jumps((*kernel, *counts[:2]), (tap, 0, across, 0)),
        }

    def _weight_strides(self) -> tuple[int, int, int]:
        match self.sweep.weights:
            case "ones":
                return 0, 0, 0
            case Borrowed("keys"):
                return len(self.tiles), 0, 1
        return 1, 0, self.sweep.steps

    def _operand_strides(self) -> tuple[int, ...]:
        """A Softmax and a LayerNorm use them to number their rows."""
        if not (view := self.sweep.operand):
            return (0, 1, 0, 0) if self.reduction else (1, 0, 0, 0)
        _, images, rows, columns = operand_counts(view, self.patch, self.tiles)
        return columns > 1, columns * (rows > 1), columns * rows * (images > 1), columns * rows * images


def operand_counts(view: View, patch: Patch, tiles: range) -> Counts:
    """What is repeated is loaded once."""
    images, rows, columns = (len(axis) if stride else 1 for axis, stride in zip(patch, view[2:], strict=True))
    return len(tiles), images, rows, columns
