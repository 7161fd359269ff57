"""Cuts a sweep into passes that fit the buffers: patches of its output, and groups of its tiles.

A patch's input stays on chip while the groups' weights stream past. Each pass leaves room for the next one's loads.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from cee_host.cnn.engine import MAX_DEPTH, ceil_div, constant
from cee_host.cnn.sweep import Sweep
from cee_model.errors import InputError

MAX_PADDING = 32000  # a pass's coordinates have 16 bits
_GRAIN = 1500  # passes of sqrt(_GRAIN * the sweep's cycles) balance their fixed cost against waits for their loads


class Patch(NamedTuple):
    images: range
    rows: range
    columns: range

    @property
    def pixels(self) -> int:
        return len(self.images) * len(self.rows) * len(self.columns)


def tiled(sweep: Sweep) -> Iterator[tuple[Patch, list[range]]]:
    _check(sweep)
    sizes = (sweep.images, *sweep.window.size)
    cycles = math.sqrt(_GRAIN * math.prod(sizes) * sweep.tiles * sweep.window_cycles)
    shape = _patch_shape(sweep, cycles)
    groups = _evenly(sweep.tiles, _group_size(sweep, shape, cycles))
    *patches, last = (Patch(*ranges) for ranges in product(*map(_evenly, sizes, shape)))
    for patch in patches:
        yield patch, groups
    # The next layer may have to wait for the last pass's output, so that is kept small.
    final, tail = groups[-1], ceil_div(len(groups[-1]), 4)
    waited_for = not patches and (len(final) - tail) * last.pixels * sweep.engine.beat_words > 400
    yield last, [*groups[:-1], final[:-tail], final[-tail:]] if waited_for else groups


def _check(sweep: Sweep) -> None:
    window, depth = sweep.window, sweep.engine.input_depth
    if (beats := sweep.blocks * _input_beats(sweep, (1, 1, 1))) > depth:
        raise InputError(
            f"the input under one of its windows takes {beats:,} beats, and the input buffer has {depth:,}"
        )
    if sweep.weights != "ones" and sweep.steps > sweep.engine.weight_depth:
        products, limit = (each * sweep.engine.vec_size for each in (sweep.steps, sweep.engine.weight_depth))
        raise InputError(f"one output sums {products:,} products, and the limit is {limit:,}")
    for axis, size in enumerate(sweep.plane):
        after = (window.size[axis] - 1) * window.stride[axis] + window.span(axis) - window.padding[axis] - size
        if size and (most := max(window.padding[axis], after, window.kernel[axis])) > MAX_PADDING:
            raise InputError(f"its padding or its kernel is {most:,} long, and the limit is {MAX_PADDING:,}")


def _patch_shape(sweep: Sweep, cycles: float) -> tuple[int, int, int]:
    """A quarter of the input buffer, or more if a tile's weights would otherwise take longer to load than to use."""
    engine, pixels = sweep.engine, MAX_DEPTH
    enough = 2 * engine.entry_words if sweep.vectors else 1
    if sweep.operand:
        pixels = engine.operand_depth // 2
    if sweep.reductions:
        pixels = constant("ROWS")
    pixels = min(pixels, max(int(cycles // sweep.window_cycles), 4 * enough))
    shapes = [_largest(sweep, engine.input_depth // share // sweep.blocks, pixels) for share in (4, 2, 1)]
    wanted = min(max(enough, 8), math.prod(shapes[-1]))
    return next(shape for shape in shapes if math.prod(shape) >= wanted)


def _largest(sweep: Sweep, beats: int, pixels: int) -> tuple[int, int, int]:
    """Whole images if it can, or else bands of rows, which are cut across only if that gives many more pixels."""
    height, width = sweep.window.size
    if images := min(beats // max(_input_beats(sweep, (1, height, width)), 1), pixels // (height * width)):
        return min(images, sweep.images), height, width
    best = (1, 0, 0)
    widest = min(_fitting(sweep, 1, beats // max(_extent(sweep, 0, 1), 1)), pixels)
    for cuts in (1, 2, 3, 4, 6, 8, 12, 16) if widest > 0 else ():
        columns = ceil_div(width, ceil_div(width, widest) * cuts)
        rows = min(_fitting(sweep, 0, beats // max(_extent(sweep, 1, columns), 1)), pixels // columns)
        if rows * columns > 1.25 * math.prod(best):
            best = (1, rows, columns)
    return best


def _group_size(sweep: Sweep, shape: tuple[int, int, int], cycles: float) -> int:
    engine, pixels = sweep.engine, math.prod(shape)
    limits = [constant("CHANNEL_SLOTS") // 2, round(cycles / (pixels * sweep.window_cycles))]
    if sweep.weights != "ones":
        limits.append(engine.weight_depth // 2 // sweep.steps)
    if sweep.operand:
        limits.append(engine.operand_depth // 2 // pixels)
    if not sweep.shares_input:
        limits.append(engine.input_depth // 2 // max(_input_beats(sweep, shape), 1))
    return max(min(limits), 1)


def _extent(sweep: Sweep, axis: int, outputs: int) -> int:
    """The most input positions under so many outputs."""
    return min((outputs - 1) * sweep.window.stride[axis] + sweep.window.span(axis), sweep.plane[axis])


def _fitting(sweep: Sweep, axis: int, positions: int) -> int:
    """The most outputs over so many input positions."""
    window = sweep.window
    if positions >= _extent(sweep, axis, window.size[axis]):
        return window.size[axis]
    return max((positions - window.span(axis)) // max(window.stride[axis], 1) + 1, 0)


def _input_beats(sweep: Sweep, shape: tuple[int, int, int]) -> int:
    """Of one block."""
    return shape[0] * _extent(sweep, 0, shape[1]) * _extent(sweep, 1, shape[2])


def _evenly(count: int, most: int) -> list[range]:
    pieces = ceil_div(count, most)
    return [range(ceil_div(count * piece, pieces), ceil_div(count * (piece + 1), pieces)) for piece in range(pieces)]
