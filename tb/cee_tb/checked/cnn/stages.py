"""The stages that a value of the CNN engine passes through, and what the golden model expects of each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from cee_host.cnn.commands import PARAMETER_TARGETS, Load, Pass
from cee_host.cnn.compiler import Program
from cee_host.cnn.engine import constant
from cee_host.cnn.sweep import Borrowed
from cee_host.layout import WORD
from cee_model.arithmetic import DATA_MIN
from cee_model.cnn import cores, integer, tables
from cee_model.cnn.graph import LayerNorm, Product, Softmax
from cee_tb.checked.cnn.report import PixelMismatch
from cee_tb.checked.taps import Expected, Radix, Tap, Watch, repeating, write_taps

_ENGINE = "u_cnn_engine"
_DATAPATH = f"{_ENGINE}.u_datapath"
_FINISHER = f"{_DATAPATH}.u_finisher"
_ROW_UNIT = "the row unit", "row_unit"

Values = NDArray[Any]


def watch(program: Program, inputs: Sequence[Tensor], wrong: PixelMismatch) -> Watch:
    route = _Route(program, inputs, wrong)
    taps = [*route.descriptors(), route.input_buffer(), *route.array(), *route.finisher(), *route.writing()]
    in_pass = [replace(tap, when=f"{_ENGINE}.passes_done == {route.number}") for tap in taps]
    return Watch([*route.loads(), *in_pass], wrong.launch.time_ns, wrong.channel % route.vec, route.sweep.steps)


class _Route:
    """The pass that wrote a wrong value, and the beats of each of its stages that led there."""

    def __init__(self, program: Program, inputs: Sequence[Tensor], wrong: PixelMismatch) -> None:
        self.program, self.wrong, self.engine = program, wrong, program.engine
        self.vec, self.cu, self.layer = self.engine.vec_size, self.engine.cu_num, program.network.layers[wrong.layer]
        self.tensors = program.network.given(program.laid_out(inputs))
        for layer in program.network.layers[: wrong.layer + 1]:
            self.trace = integer.trace_layer(layer, self.tensors)
            self.tensors[layer.name] = self.trace.output
        self.memory = [
            (program.tensors[name].start, program.tensors[name].pack(self.tensors[name])) for name in self.layer.reads
        ]

        self.block, self.part = divmod(wrong.channel // self.vec, self.engine.parts)
        word = program.tensors[self.layer.name].view().at(self.block, wrong.slot, wrong.row, wrong.column).start
        self.number, self.each = next(
            (number, each)
            for number, each in enumerate(program.passes)
            if each.layer == wrong.layer and not each.reduction and word in self._targets(each)
        )
        self.sweep, self.targets = self.each.sweep, self._targets(self.each)
        self.result = self.targets.tolist().index(word)
        place = np.unravel_index(self.result, self.each.counts[::-1])
        self.tile, *self.pixel = (axis[at] for axis, at in zip((self.each.tiles, *self.each.patch), place, strict=True))
        self.live = max(self.sweep.channels - self.tile * self.cu, 0)  # the other lanes may hold anything
        calibrations = (self.result // self.each.counts[0] + 1) * isinstance(self.sweep.weights, Borrowed)
        self.window = self.result + calibrations

    def loads(self) -> Iterator[Tap]:
        """For each buffer, the last loads that the layer made before this pass."""
        latest: dict[str, list[Load]] = {}
        waiting: dict[str, list[Load]] = {}
        words: dict[str, int] = {}
        for each in self.program.commands:
            if isinstance(each, Load):
                waiting.setdefault(each.target, []).append(each)
                words[each.target] = words.get(each.target, 0) + each.words * each.ranges
                continue
            latest, waiting = latest | waiting if each.layer == self.wrong.layer else {}, {}
            if each is self.each:
                break
        for target, loads in latest.items():
            yield from self._load_taps(target, loads, words[target])

    def descriptors(self) -> Iterator[Tap]:
        layout, fields = self.program.layout, {"setup": self.each.setup(self.program.tensor_start)}
        for name, given in (fields | {"run": self.each.run()}).items():
            word, width = layout.pack(f"{name}_t", given), sum(layout.package.structs[f"{name}_t"].values())
            bits, signal = repeating([word >> bit & 1 for bit in range(width)]), f"{_ENGINE}.u_pass_sequencer.{name}"
            blocks = "axi_reader, dispatcher or pass_sequencer"
            yield Tap("the pass's descriptors", blocks, signal, "start", range(1), bits, "dec", 1)

    def input_buffer(self) -> Tap:
        steps, signal = self._steps(), f"{_DATAPATH}.u_inputs.{'vector' if self.sweep.vectors else 'beats'}"
        beats, expected = _counted(self.window * len(steps), steps)
        blocks, delay = "scanner or input_buffer", "cnn_pkg::INPUT_STAGES"
        return Tap("the input buffer", blocks, signal, "s_valid", beats, expected, width=16, delay=delay)

    def array(self) -> Iterator[Tap]:
        """Its sums have each pair of inputs' product too much, and each pair of weights'."""
        if isinstance(self.layer.core, Softmax | LayerNorm):
            sums = self._beat(cores.source(self.layer, self.tensors))
        else:
            sums = self._beat(self.trace.sums - cores.by_value(self.layer, self.layer.bias))
        found = {"m_sums": sums}
        if self.sweep.vectors:
            excess = _pair_products(np.concatenate(self._steps()))
            found = {"m_sums": sums + excess + _pair_products(self._weights())[: len(sums)], "m_excess": excess}
        width = constant("SUM")
        for port, values in found.items():
            beats, expected = _counted(self.window, [(values + (1 << width - 1)) % (1 << width) - (1 << width - 1)])
            signal = f"{_DATAPATH}.u_convolver.{port}"
            yield Tap("the array", "convolver or weight_router", signal, "m_valid", beats, expected, width=width)

    def finisher(self) -> Iterator[Tap]:
        def tap(stage: str, block: str, port: str, values: Tensor, width: int, radix: Radix = "signed") -> Tap:
            lanes = self._beat(values)[self.part * self.vec :][: self.vec]
            beats, expected = _counted(self.result * self.engine.parts + self.part, [lanes])
            valid = "s_valid" if ".s_" in port else "m_valid"
            return Tap(stage, block, f"{_FINISHER}.{port}", valid, beats, expected, radix, width)

        trace = self.trace
        if isinstance(self.layer.core, Softmax | LayerNorm):
            centres = cores.source(self.layer, self.tensors) - trace.sums - DATA_MIN
            beats, expected = _counted(self.result * self.engine.parts + self.part, [self._beat(centres)[:1]])
            signal = f"{_FINISHER}.u_rows.centre"
            yield Tap(*_ROW_UNIT, signal, "read", beats, expected, "dec", 16, delay="cnn_pkg::RAM_STAGES")
        blocks = "channel_store or sum_corrector"
        yield tap("the sum corrector", blocks, "u_corrector.m_sums", trace.sums, constant("SUM"))
        (factor, shift, addend), of_row = self._scaling()
        for port, values, width in (("factors", factor, 18), ("shifts", shift, 6), ("addends", addend, 16)):
            stage = _ROW_UNIT if port in of_row else ("the scale selector", "channel_store or scale_selector")
            yield tap(*stage, f"u_rescale.s_{port}", values, width, "dec" if port == "shifts" else "signed")
        yield tap("the rescaling", "rescale", "u_rescale.m_z", trace.z, 17)
        yield tap("the activation", "activation", "u_activation.m_y", trace.output.long() & 0xFFFF, 32, "hex")
        masked = np.pad(self._beat(trace.output), (0, self.cu))[self.part * self.vec :][: self.vec]
        yield replace(tap("the mask of lanes", "finisher", "m_vector", trace.output, 16), expected=repeating(masked))

    def writing(self) -> list[Tap]:
        size, arena = self.engine.beat_words, self.wrong.launch.addresses[0]
        words = np.pad(self._beat(self.trace.output), (0, size * WORD))[: size * WORD // 2]
        beats, expected = _counted(self.result * size, list(words.reshape(size, -1)))
        signal = f"{_DATAPATH}.u_packer.m_word"
        result = Tap("the result packer", "result_packer", signal, "m_valid m_ready", beats, expected, width=16)

        def address(word: int) -> int:
            return arena + (int(self.targets[word // size]) + word % size) * WORD

        *data, addresses = write_taps(_ENGINE, len(self.targets) * size, address, result)
        return [*data, replace(addresses, block="range_walker, arena_guard or axi_writer")]

    def _load_taps(self, target: str, loads: list[Load], end: int) -> Iterator[Tap]:
        """`end` counts the words that the target has had after them."""
        origin = self.program.parameter_start if target in PARAMETER_TARGETS else self.program.tensor_start
        sources = [_nested(origin + load.source, [*load.loops[::-1], (load.words, 1)]) for load in loads]
        places = [load.place + np.arange(len(words)) for load, words in zip(loads, sources, strict=True)]
        put = f"{_ENGINE}.u_placer.put"
        when = f"{put}[cnn_pkg::TARGET_{target.upper()}]"
        beats, words = _counted(end - sum(map(len, sources)), list(map(self._read, np.concatenate(sources))))
        stage = f"the memory read path, for the {target}"
        yield Tap(stage, "loader, axi_reader or placer", f"{put}_word", "put", beats, words, width=16, when=when)
        expected = _counted(beats.start, np.concatenate(places).tolist())[1]
        yield Tap(stage, "loader or placer", f"{put}_place", "put", beats, expected, "dec", when=when)

    def _targets(self, each: Pass) -> Values:
        """The first word of each of its results."""
        start, *strides = each.target
        return _nested(self.program.tensor_start + start, list(zip(each.counts[::-1], strides, strict=True)))

    def _read(self, word: int, count: int = 1) -> Values:
        """The int16 in memory, among the parameters or the tensors that the layer reads."""
        start, data = max(each for each in [(0, self.program.image), *self.memory] if each[0] <= word)
        return np.frombuffer(data, "<i2", count * WORD // 2, (word - start) * WORD)

    def _steps(self) -> list[Values]:
        """What the array takes in each cycle of the window."""
        sweep, window, (image, row, column) = self.sweep, self.sweep.window, self.pixel
        blocks = [view.at(block, image) for view, number in sweep.inputs for block in range(number)]

        def beat(block: int, down: int, across: int) -> Values:
            y = row * window.stride[0] - window.padding[0] + down * window.dilation[0]
            x = column * window.stride[1] - window.padding[1] + across * window.dilation[1]
            if not (0 <= y < sweep.plane[0] and 0 <= x < sweep.plane[1]):
                return np.full(self.cu, DATA_MIN if sweep.mode.get("largest") else 0)
            word = self.program.tensor_start + blocks[block].at(0, 0, y, x).start
            return self._read(word, self.engine.beat_words)[: self.cu]

        def steps(down: int, across: range) -> list[Values]:
            if not sweep.vectors:
                return [np.concatenate([beat(self.tile, down, each) for each in across])]
            vectors = (divmod(vector, self.engine.parts) for vector in sweep.vectors)
            return [beat(block, down, across[0]).reshape(-1, self.vec)[part] for block, part in vectors]

        columns = [
            range(window.kernel[1])[start : start + sweep.taps] for start in range(0, window.kernel[1], sweep.taps)
        ]
        return [step for down in range(window.kernel[0]) for across in columns for step in steps(down, across)]

    def _weights(self) -> Values:
        """A row for each channel of the tile."""
        if isinstance(core := self.layer.core, Product):
            matrix = self.tensors[core.other][self.wrong.slot, :, self.wrong.row].numpy()
            matrix = (matrix.T if core.role == "keys" else matrix)[self.block * self.cu :][: self.cu]
            lacking = -matrix.shape[1] % self.vec  # the first value of an entry fills these
            filler = matrix[:, [(matrix.shape[1] - 1) // self.vec * self.vec] * lacking] * (core.role == "values")
            return np.hstack([matrix, filler])
        words = self.sweep.steps * self.engine.entry_words
        start = self.program.parameter_start + self.sweep.stored.weights + self.tile * words
        entries = self._read(start, words).view(np.int8).reshape(self.sweep.steps, -1)[:, : self.cu * self.vec]
        return entries.reshape(-1, self.cu, self.vec).swapaxes(0, 1).reshape(self.cu, -1)

    def _scaling(self) -> tuple[list[Tensor], tuple[str, ...]]:
        """The factor, the shift and the addend, and the names of those that the row unit gives."""
        layer, sums = self.layer, self.trace.sums
        scale, shift, zero = (cores.by_value(layer, each) for each in (layer.scale, layer.shift, 0 * layer.shift))
        if isinstance(layer.core, Softmax):
            return [scale, shift, self.trace.rescaled - integer.rescale(sums, scale, shift)], ("addends",)
        if isinstance(layer.core, LayerNorm) and layer.table:
            mantissa, exponent = integer.split_total(sums.square().sum(1, keepdim=True) + layer.row_constant)
            return [2 * tables.look_up(layer.table, mantissa), exponent, zero], ("factors", "shifts")
        if not layer.operand:
            return [scale, shift, zero], ()
        operand = cores.operand(layer, self.tensors)
        return [scale, shift, operand] if layer.operand.use == "add" else [operand, shift, zero], ()

    def _beat(self, values: Tensor) -> Values:
        """Their live lanes at the wrong value's place."""
        pixel = values.expand_as(self.trace.output)[self.wrong.slot, :, self.wrong.row, self.wrong.column]
        return pixel[self.block * self.cu :][: min(self.live, self.cu)].long().numpy()


def _counted(first: int, values: Sequence[ArrayLike]) -> tuple[range, Expected]:
    """Of a tap whose beats from `first` on have these values."""
    return range(first, first + len(values)), lambda beat: values[beat - first if beat >= first else 0]


def _nested(start: int, loops: Sequence[tuple[int, int]]) -> Values:
    """Each loop is a count and a stride, the outermost first."""
    counts, strides = zip(*loops, strict=True)
    return np.asarray(start + np.array(strides) @ np.indices(counts).reshape(len(counts), math.prod(counts)))


def _pair_products(values: Values) -> Values:
    return np.asarray((values[..., ::2].astype(np.int64) * values[..., 1::2]).sum(-1))
