"""Turns each kind of layer into sweeps."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cee_host.cnn import modes
from cee_host.cnn.engine import ceil_div
from cee_host.cnn.parameters import Entries, Parameters, Stored, dense_entries, depthwise_entries
from cee_host.cnn.progressions import progressions
from cee_host.cnn.sweep import Blocks, Borrowed, Sweep, step_taps
from cee_host.cnn.tensors import TensorBuffer, View
from cee_model.cnn.graph import Conv, Pool, Product, Select, Softmax, Window
from cee_model.cnn.network import Layer
from cee_model.errors import InputError

MAX_ROW = 65535  # channels of a Softmax or a LayerNorm


class Lowering:
    def __init__(self, layer: Layer, tensors: Mapping[str, TensorBuffer], parameters: Parameters) -> None:
        self.layer, self.tensors, self.parameters, self.engine = layer, tensors, parameters, parameters.engine
        self.source, self.output = tensors[layer.sources[0]], tensors[layer.name]
        self.view, self.plane = self.source.view(layer.plane), layer.plane or self.source.shape[1:]
        self.tiles = range(self.engine.blocks(layer.shape[0]))
        self.table = parameters.table(layer.table) if layer.table else None

    def sweeps(self) -> Iterator[Sweep]:
        match core := self.layer.core:
            case Conv():
                return self._convolution(core)
            case Pool(window):
                return iter([self._sweep(self.tiles, window, self._unweighted(self.tiles))])
            case Select():
                return self._selection(core)
            case Product():
                return self._product(core)
        return self._rows()

    def _convolution(self, conv: Conv) -> Iterator[Sweep]:
        """One for each phase, and for each run of tiles that read the same channels."""
        (channels, height, width), (rows, columns), engine = self.layer.shape, conv.spread, self.engine
        for row, column in product(range(min(rows, height)), range(min(columns, width))):
            phase = row * columns + column
            weight = conv.weight[phase :: self.layer.phases].numpy()
            targets = range(row, height, rows), range(column, width, columns)
            window = replace(conv.window, size=(len(targets[0]), len(targets[1])))
            if conv.groups == channels == self.source.shape[0]:
                taps = step_taps(window, engine)
                steps = window.kernel[0] * ceil_div(window.kernel[1], taps)
                stored = self._weighted(
                    self.tiles, steps, partial(depthwise_entries, weight[:, 0], taps, engine), phase
                )
                yield _onto(self._sweep(self.tiles, window, stored, weights="own"), *targets)
                continue
            for vectors, tiles in _runs(self.tiles, partial(self._group_vectors, conv)):
                entries = partial(self._group_entries, weight, conv.groups, tiles, vectors)
                stored = self._weighted(tiles, window.taps * len(vectors), entries, phase)
                yield _onto(self._sweep(tiles, window, stored, weights="own", **self._reading(vectors)), *targets)

    def _group_vectors(self, conv: Conv, tile: int) -> range:
        inputs, outputs = conv.weight.shape[1], self.layer.shape[0] // conv.groups
        channels = self._channels(range(tile, tile + 1))
        first, end = channels.start // outputs * inputs, ceil_div(channels.stop, outputs) * inputs
        return range(first // self.engine.vec_size, ceil_div(end, self.engine.vec_size))

    def _group_entries(self, weight: NDArray[np.int8], groups: int, tiles: range, vectors: range) -> Entries:
        """Each output channel has zeros for the inputs of other groups."""
        channels, inputs, vec = self._channels(tiles), weight.shape[1], self.engine.vec_size
        if groups == 1:
            return dense_entries(weight, self.engine)
        wide = np.zeros((channels.stop - channels.start, len(vectors) * vec, *weight.shape[2:]), np.int8)
        for row, channel in enumerate(range(channels.start, channels.stop)):
            first = channel * groups // len(weight) * inputs - vectors.start * vec
            wide[row, first : first + inputs] = weight[channel]
        return dense_entries(wide, self.engine)

    def _selection(self, select: Select) -> Iterator[Sweep]:
        """One for each run of rows, of columns, and of tiles that come from the same blocks."""
        runs = list(product(progressions(select.rows.tolist()), progressions(select.columns.tolist())))
        for whole in self._channel_selections(select):
            for rows, columns in runs:
                window = Window((len(rows.targets), len(columns.targets)), stride=(rows.step, columns.step))
                if rows.source is None or columns.source is None:
                    sweep = replace(whole, window=window, plane=(0, 0))
                else:
                    sweep = replace(whole, window=replace(window, padding=(-rows.source, -columns.source)))
                yield _onto(sweep, rows.targets, columns.targets)

    def _channel_selections(self, select: Select) -> Iterator[Sweep]:
        """Tiles that are whole blocks of a source are copied. Others are picked out by weights of 0 and 1."""
        cu, window, sources = self.engine.cu_num, Window((1, 1)), [self.tensors[name] for name in self.layer.sources]
        blocks = [(each, block) for each in sources for block in range(self.engine.blocks(each.shape[0]))]
        real = np.concatenate([np.arange(cu) < each.shape[0] - block * cu for each, block in blocks])
        places = np.append(np.flatnonzero(real), -1)[select.channels.numpy()]  # among the lanes of all those blocks

        def origin(tile: int) -> tuple[TensorBuffer, int] | list[int]:
            """The source and how far ahead its blocks are, for a copy; or else the blocks to pick from."""
            given = places[tile * cu :][:cu]
            if given[0] % cu == 0 and np.array_equal(given, given[0] + np.arange(len(given))):
                source, block = blocks[given[0] // cu]
                return source, block - tile
            return np.unique(given[given >= 0] // cu).tolist() or [0]

        for found, tiles in _runs(self.tiles, origin):
            if isinstance(found, tuple):
                inputs = [Blocks(found[0].view(self.layer.plane).at(tiles.start + found[1]), len(tiles))]
                yield self._sweep(tiles, window, self._unweighted(tiles), inputs=inputs)
            else:
                inputs = [Blocks(blocks[index][0].view(self.layer.plane).at(blocks[index][1]), 1) for index in found]
                lanes = (np.array(found)[:, None] * cu + np.arange(cu)).ravel()
                vectors, entries = range(len(found) * self.engine.parts), partial(self._picks, places, tiles, lanes)
                stored = self._weighted(tiles, len(vectors), entries)
                yield self._sweep(tiles, window, stored, inputs=inputs, vectors=vectors, weights="own")

    def _picks(self, places: NDArray[np.int64], tiles: range, lanes: NDArray[np.int64]) -> Entries:
        return dense_entries(
            (places[self._channels(tiles), None] == lanes).astype(np.int8)[..., None, None], self.engine
        )

    def _product(self, core: Product) -> Iterator[Sweep]:
        """One for each image and row, which have weights of their own."""
        other, (_, rows, width) = self.tensors[core.other], self.layer.shape
        reading = self._reading(range(ceil_div(self.source.shape[0], self.engine.vec_size)))
        by_row = [self._sweep(self.tiles, Window((1, width)), self._unweighted(self.tiles, row)) for row in range(rows)]
        for image, row in product(range(self.source.images), range(rows)):
            yield replace(
                by_row[row],
                inputs=[Blocks(self.view.at(0, image, row), reading["inputs"][0].number)],
                vectors=reading["vectors"],
                images=1,
                target=self.output.view().at(0, image, row),
                weights=Borrowed(core.role, other.view().at(0, image, row), other.shape[2]),
            )

    def _rows(self) -> Iterator[Sweep]:
        """The pixels of all images are one line, unless their lengths differ."""
        layer, area, stored = self.layer, math.prod(self.plane), self._unweighted(self.tiles)
        if layer.shape[0] > MAX_ROW:
            raise InputError(f"it works on {layer.shape[0]:,} channels at once, and the limit is {MAX_ROW:,}")
        lengths = layer.core.lengths if isinstance(layer.core, Softmax) else None
        channels = np.broadcast_to(lengths or layer.shape[0], self.source.images).tolist()
        for length, images in _runs(range(self.source.images), channels.__getitem__):
            line = (1, len(images) * area)
            yield replace(
                self._sweep(self.tiles, Window(line), stored, reductions=modes.reductions(layer, length)),
                inputs=[Blocks(self.view.at(image=images.start), len(self.tiles))],
                plane=line,
                images=1,
                channels=length,
                target=self.output.view().at(image=images.start),
            )

    def _sweep(self, tiles: range, window: Window, stored: Stored, **fields: Any) -> Sweep:
        """Over all of the output's plane. Unless `fields` say otherwise, tile n reads the source's block n."""
        fields.setdefault("inputs", [Blocks(self.view, len(tiles))])
        return Sweep(
            engine=self.engine,
            plane=self.plane,
            images=self.source.images,
            window=window,
            tiles=len(tiles),
            channels=self._channels(tiles).stop - self._channels(tiles).start,
            target=self.output.view().at(tiles.start),
            operand=self._operand().at(tiles.start) if self.layer.operand else None,
            stored=stored,
            table=self.table,
            mode=modes.mode(self.layer),
            **fields,
        )

    def _reading(self, vectors: range) -> dict[str, Any]:
        """The fields of a sweep in which every tile reads these vectors of the source."""
        block, part = divmod(vectors.start, self.engine.parts)
        inputs = [Blocks(self.view.at(block), ceil_div(part + len(vectors), self.engine.parts))]
        return {"inputs": inputs, "vectors": range(part, part + len(vectors))}

    def _operand(self) -> View:
        """It stands still along each axis on which it is repeated."""
        assert self.layer.operand
        buffer, plane = self.tensors[self.layer.operand.tensor], self.layer.shape[1:]
        rows, columns = plane if math.prod(buffer.shape[1:]) == math.prod(plane) else buffer.shape[1:]
        view = buffer.view((rows, columns)).every(rows > 1, columns > 1)
        return view if buffer.images > 1 else view._replace(image=0)

    def _channels(self, tiles: range) -> slice:
        return slice(tiles.start * self.engine.cu_num, min(tiles.stop * self.engine.cu_num, self.layer.shape[0]))

    def _unweighted(self, tiles: range, phase: int = 0) -> Stored:
        return self.parameters.unweighted(
            len(tiles), partial(modes.constants, self.layer, phase, self._channels(tiles))
        )

    def _weighted(self, tiles: range, steps: int, entries: Callable[[], Entries], phase: int = 0) -> Stored:
        constants = partial(modes.constants, self.layer, phase, self._channels(tiles))
        return self.parameters.weighted(len(tiles), steps, entries, constants)


def _runs(numbers: range, key: Callable[[int], Any]) -> Iterator[tuple[Any, range]]:
    for shared, run in groupby(numbers, key):
        members = list(run)
        yield shared, range(members[0], members[-1] + 1)


def _onto(sweep: Sweep, rows: range, columns: range) -> Sweep:
    """The same sweep, with its outputs in these rows and columns."""

    def moved(view: View) -> View:
        return view.at(row=rows.start, column=columns.start).every(rows.step, columns.step)

    return replace(sweep, target=moved(sweep.target), operand=sweep.operand and moved(sweep.operand))
