"""Gives each pass its room on chip, and puts its loads before it, each as early as it is safe."""

import math
from collections.abc import Hashable, Sequence
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from cee_host.cnn.commands import Counts, Load, Pass, Places, operand_counts
from cee_host.cnn.descriptor import Fields
from cee_host.cnn.engine import Engine, constant
from cee_host.cnn.ring import Claim, Ring
from cee_host.cnn.sweep import Blocks, Borrowed, Sweep
from cee_host.cnn.tensors import View
from cee_host.cnn.tiling import Patch, tiled
from cee_model.cnn.network import SEGMENTS


class Schedule:
    def __init__(self, engine: Engine, tensor_words: int, sketch: bool = False) -> None:
        self.engine, self.loads, self.passes = engine, 0, 0
        self.commands: list[Load | Pass] = []
        depths = {"input": engine.input_depth, "operand": engine.operand_depth, "weights": engine.weight_depth}
        depths |= {"channels": constant("CHANNEL_SLOTS"), "table": constant("TABLE_SLOTS")}
        self._rings = {target: Ring(depth) for target, depth in depths.items()}
        self._written_after = np.zeros(tensor_words, np.int32)  # passes, for each word
        self._waiting: list[Load] = []  # for the next pass
        self._sketch, self._stands_for = sketch, 1.0
        self._layer = self._floor = 0  # the loads so far have waited for this many passes

    def add(self, layer: int, sweeps: Sequence[Sweep]) -> None:
        self._layer, heads = layer, isinstance(sweeps[0].weights, Borrowed)  # only a product's sweeps are all alike
        for index, repeats in self._sampled([1] * len(sweeps), heads):
            sweep = sweeps[index]
            patches = list(tiled(sweep))
            for place, share in self._sampled([patch.pixels for patch, _ in patches]):
                (patch, groups), self._stands_for = patches[place], repeats * share
                for reduction in sweep.reductions:
                    self._add_pass(sweep, patch, groups[0], reduction)
                for tiles in groups:
                    self._add_pass(sweep, patch, tiles)

    def _sampled(self, sizes: Sequence[int], alike: bool = True) -> list[tuple[int, float]]:
        """The pieces to schedule, each with how many it stands for. In a sketch, the second serves until the last."""
        if self._sketch and alike and len(sizes) > 3:
            return [(0, 1), (1, sum(sizes[1:-1]) / sizes[1]), (len(sizes) - 1, 1)]
        return [(index, 1) for index in range(len(sizes))]

    def _add_pass(self, sweep: Sweep, patch: Patch, tiles: range, reduction: Fields | None = None) -> None:
        words = self.engine.slot_words
        places = Places(
            weights=self._weights(sweep, tiles),
            channels=self._parameters("channels", sweep.stored.constants + tiles.start * words, len(tiles), words),
            table=0 if sweep.table is None else self._parameters("table", sweep.table, 1, SEGMENTS),
            operand=self._operand(sweep.operand, patch, tiles) if sweep.operand else 0,
            input=self._input(sweep, patch, tiles),
        )
        loads, self._waiting = sorted(self._waiting, key=lambda load: load.after), []
        self._floor = max([self._floor, *(load.after for load in loads)])
        self.loads, self.passes = self.loads + len(loads), self.passes + 1
        added = Pass(self._layer, sweep, patch, tiles, places, self.loads, reduction, self._stands_for)
        self.commands += [*loads, added]
        if not reduction:
            self._region(added.target, added.counts[::-1])[...] = self.passes

    def _claim(self, target: str, content: Hashable, size: int) -> Claim:
        return self._rings[target].claim(content, size, self.passes + 1)

    def _parameters(self, target: str, source: int, count: int, words: int) -> int:
        """`count` items of so many words. The load is cut wherever it would have to wait longer."""
        claim = self._claim(target, (source, count), count)
        if claim.fresh:
            cuts = sorted({0, count, *(max(offset, 0) for offset, passes in claim.fences if passes > self._floor)})
            for start, end in pairwise(cuts):
                place, size = (claim.start + start) * words, (end - start) * words
                self._waiting.append(Load(target, place, source + start * words, size, claim.free_after(end)))
        return claim.start

    def _weights(self, sweep: Sweep, tiles: range) -> int:
        words, entries = self.engine.entry_words, len(tiles) * sweep.steps
        if not isinstance(sweep.weights, Borrowed):
            first, count = (tiles.start * sweep.steps, entries) if sweep.weights == "own" else (0, 1)
            return self._parameters("weights", sweep.stored.weights + first * words, count, words)
        (role, view, pixels), vec, cu = sweep.weights, self.engine.vec_size, self.engine.cu_num
        claim = self._claim("weights", (self._layer, view, tiles), entries)
        if role == "keys":  # a load for each vector, with an entry for each tile
            pixels = min(tiles.stop * cu, pixels) - tiles.start * cu
            vectors = (divmod(vector, self.engine.parts) for vector in range(sweep.steps))
            rows = [(view.at(block, column=tiles.start * cu), part) for block, part in vectors]
        else:  # a load for each tile, with an entry for each vector
            rows = [(view.at(tile), 0) for tile in tiles]
        for index, (row, part) in enumerate(rows if claim.fresh else ()):
            counts = (1, 1, 1, pixels)
            beat = (claim.start + index * entries // len(rows)) * (cu if role == "keys" else vec)
            after = max(int(self._region(row, counts).max()), claim.free_after(entries))
            self._waiting.append(
                Load.of_beats(role, beat, row, counts, self.engine.beat_words, after)._replace(part=part)
            )
        return claim.start

    def _operand(self, view: View, patch: Patch, tiles: range) -> int:
        blocks = Blocks(view.at(tiles.start, *(axis.start for axis in patch)), len(tiles))
        return self._beats("operand", [blocks], operand_counts(view, patch, tiles)[1:])

    def _input(self, sweep: Sweep, patch: Patch, tiles: range) -> int:
        rows, columns = sweep.reach(0, patch.rows), sweep.reach(1, patch.columns)
        corner, shape = (patch.images.start, rows.start, columns.start), (len(patch.images), len(rows), len(columns))
        if not sweep.shares_input:
            return self._beats("input", [Blocks(sweep.inputs[0].view.at(tiles.start, *corner), len(tiles))], shape)
        start = self._beats("input", [Blocks(view.at(0, *corner), number) for view, number in sweep.inputs], shape)
        return start if sweep.vectors else start + tiles.start * math.prod(shape)

    def _beats(self, target: str, inputs: Sequence[Blocks], shape: tuple[int, int, int]) -> int:
        """A load for each run of blocks that wait for the same pass."""
        if not (size := math.prod(shape)):
            return 0
        claim = self._claim(target, (self._layer, *inputs, shape), size * sum(each.number for each in inputs))
        end, after = 0, self._floor
        for view, number in inputs if claim.fresh else ():
            afters = []
            for index, written in enumerate(self._region(view, (number, *shape)).max((1, 2, 3)).tolist(), 1):
                afters.append(after := max(after, written, claim.free_after(end + index * size)))
            for passes, run in groupby(afters):
                count, words = len(list(run)), self.engine.beat_words
                self._waiting.append(Load.of_beats(target, claim.start + end, view, (count, *shape), words, passes))
                view, end = view.at(count), end + count * size
        return claim.start

    def _region(self, view: View, counts: Counts) -> NDArray[np.int32]:
        size = self._written_after.itemsize
        return np.ndarray(counts, np.int32, self._written_after, view.start * size, [each * size for each in view[1:]])
