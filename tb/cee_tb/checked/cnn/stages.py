"""The stages that a value of the CNN engine passes through, and what the golden model expects of each."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn.functional import pad

from cee_host.cnn.compiler import Program
from cee_host.layout import WORD
from cee_model.cnn import integer
from cee_model.cnn.network import SCALE_FRAC, Conv, Layer, Network, Pair, Window
from cee_tb.checked.cnn.report import PixelMismatch
from cee_tb.checked.taps import Expected, Radix, Tap, Watch, repeating, write_taps

_ENGINE = "u_cnn_engine"
_DATAPATH = f"{_ENGINE}.u_datapath"
_READ_PATH = "the memory read path, for the"
_SHOWN = 9  # values of a list in a message


def explain(layer: Layer, tensors: list[Tensor], channel: int, row: int, column: int) -> str:
    """The values that made one output, in words."""
    if channel >= layer.shape[0]:
        return "This channel only fills a word of memory, and must be zero."
    trace, core, source = integer.trace_layer(layer, tensors), layer.core, tensors[layer.source][0]
    pixels = _under(layer.pool.window, row, column, trace.y.shape[2:]) if layer.pool else [(row, column)]
    y, x = pixels[0]
    at = (0, channel, y, x)
    if isinstance(core, Conv):
        group = source.chunk(core.groups)[channel * core.groups // layer.shape[0]]
        seen = torch.stack([tap[:, y, x] for tap in integer.taps(group, core.window)], 1)
        lines = [f"The inputs are {_listed(seen)}, and the weights are {_listed(core.weight[channel])}."]
        total = f"With the bias {core.bias[channel]} their products add up to {trace.sums[at]}"
    else:
        seen = source[max(channel - core.reach, 0) : channel + core.reach + 1, y, x]
        lines = [f"The input is {source[channel, y, x]}; with its neighbouring channels it is {_listed(seen)}."]
        total = f"The LRN shifts it to {trace.sums[at]}"
    lines += [f"{total}, to be scaled by {trace.scales.expand_as(trace.sums)[at]}/2^{SCALE_FRAC}."]
    if layer.operand:
        lines += [f"The operand to {layer.operand.use} is {tensors[layer.operand.tensor][at]}."]
    lines += [f"That gives {trace.z.value[at]} after the rescaling, and {trace.y[at]} after the activation."]
    if layer.pool:
        values = torch.tensor([trace.y[0, channel, y, x] for y, x in pixels])
        lines += [f"It is the first value of the {layer.pool.kind} pooling over {_listed(values)}."]
    return "\n".join(lines)


def watch(network: Network, program: Program, image: Tensor, wrong: PixelMismatch) -> Watch:
    route = _Route(network, program, image, wrong)
    taps = [*route.fetching(), *route.arithmetic(), *route.writing()]
    in_pass = [replace(tap, when=f"{tap.when} && {_ENGINE}.pass_index == {route.index}") for tap in taps]
    return Watch(in_pass, wrong.launch.time_ns, route.lane, max(route.steps, route.pool.taps))


class _Route:
    """The pass that made a wrong output, and the beats of each of its stages that led there."""

    def __init__(self, network: Network, program: Program, image: Tensor, wrong: PixelMismatch) -> None:
        self.program, self.wrong, self.layer = program, wrong, network.layers[wrong.layer]
        self.tensors, self.cu = integer.run(network, image), program.engine.cu_num
        self.trace = integer.trace_layer(self.layer, self.tensors)
        self.tile, self.lane = divmod(wrong.channel, self.cu)
        self.index = [(each.layer, each.tile) for each in program.passes].index((wrong.layer, self.tile))
        self.each, self.slot = program.passes[self.index], wrong.slot
        self.conv, self.pool = self.each.conv.window, self.each.pool.window
        self.steps = self.conv.taps * len(self.each.vectors)  # of the array, for one pixel
        self.under = _under(self.pool, wrong.row, wrong.column, self.conv.size)
        self.pixels = self._beats(self.conv, self.under)
        self.output = self._beats(self.pool, [(wrong.row, wrong.column)])

    def fetching(self) -> list[Tap]:
        program, each, layer, conv = self.program, self.each, self.layer, self.conv
        x, source = self.tensors[layer.source], program.tensors[layer.source]
        data, (_, height, width) = source.pack(x) if layer.source else program.input_bytes(x), source.shape
        words = np.frombuffer(data, "<i2").reshape(height, -1, width, WORD // 2)[..., : self.cu]
        blocks = [vector // program.engine.parts for vector in each.vectors]
        rows = repeating(words[:, blocks[0] : blocks[-1] + 1], height * each.conv.row_words)
        top, bottom = (y * conv.stride[0] - conv.padding[0] for y, _ in (self.under[0], self.under[-1]))
        needed = range(self.slot * height, (self.slot + 1) * height)[max(top, 0) : max(bottom + conv.span(0), 0)]

        def read(what: str, state: str, start: int, count: int) -> Tap:
            given = repeating(np.frombuffer(program.image, "<i2", count * WORD // 2, start * WORD), count)
            signal, when = f"{_ENGINE}.u_axi_reader.m_data", f"{_ENGINE}.{state}"
            return Tap(f"{_READ_PATH} {what}", "axi_reader", signal, "m_valid", range(count), given, when=when)

        def fetched(what: str, port: str, valid: str, beats: range, given: Expected) -> Tap:
            signal = f"{_DATAPATH}.u_row_fetcher.{port}"
            return Tap(f"{_READ_PATH} {what}", "axi_reader or row_fetcher", signal, valid, beats, given)

        taps = [
            read("descriptor", "fetching", self.index, 1),
            read("weights", "loading", each.fields["parameters"], each.parameter_words),
            fetched("input", "s_data", "is_input", _times(needed, each.conv.row_words), rows),
        ]
        if layer.operand:
            operand = self._pixel_by_pixel(self.tensors[layer.operand.tensor])
            taps.append(fetched("operand", "operand", "take", self.pixels, operand))
        windows, beats = _windows(conv, words.swapaxes(1, 2)[:, :, blocks]), _times(self.pixels, self.steps)
        return [*taps, _unit("the input's line buffer", "window_buffer", "u_input_buffer.m_data", beats, windows)]

    def arithmetic(self) -> list[Tap]:
        trace, core, x = self.trace, self.layer.core, self.tensors[self.layer.source]

        def tap(stage: str, block: str, port: str, values: Tensor, radix: Radix = "signed") -> Tap:
            unit = _unit(stage, block, f"u_{block}.{port}", self.pixels, self._pixel_by_pixel(values))
            return replace(unit, radix=radix)

        if isinstance(core, Conv):
            convolver, scales = ("the convolver", "convolver"), trace.scales.expand_as(trace.sums)
            taps = [tap(*convolver, "m_sums", trace.sums), tap(*convolver, "scales", scales, "dec")]
        else:  # the channels that fill the last block have neighbours, and so have factors
            factors = integer.lrn_factor(pad(x, (0, 0, 0, 0, 0, self.cu)), core)
            taps = [tap("the LRN unit", "lrn", "m_values", x), tap("the LRN unit", "lrn", "m_factors", factors, "dec")]
        cells, beats = _windows(self.pool, self._tile(trace.y)[:, :, None]), _times(self.output, self.pool.taps)
        return [
            *taps,
            tap("the rescaling", "rescale", "m_values", trace.z.value),
            tap("the activation", "activation", "m_values", trace.y),
            _unit("the pooling's line buffer", "window_buffer", "u_pool_buffer.m_data", beats, cells),
            _unit("the pooler", "pooler", "u_pooler.m_values", self.output, self._pixel_by_pixel(trace.output)),
        ]

    def writing(self) -> list[Tap]:
        target, (height, width) = self.program.tensors[self.wrong.layer + 1], self.pool.size

        def address(word: int) -> int:
            offset = target.block_start(self.tile) + word // width * target.row_words + word % width
            return self.wrong.launch.addresses[0] + offset * WORD

        signal, values = f"{_DATAPATH}.u_results.m_data", self._pixel_by_pixel(self.trace.output)
        result = Tap("the result FIFO", "reserved_fifo", signal, "m_valid m_ready", self.output, values, width=16)
        return write_taps(_ENGINE, target.images * height * width, address, result)

    def _beats(self, window: Window, places: list[Pair]) -> range:
        """From the first of these places of the window to the last, counted over the batch."""
        first, last = ((self.slot * window.size[0] + y) * window.size[1] + x for y, x in (places[0], places[-1]))
        return range(first, last + 1)

    def _tile(self, values: Tensor) -> NDArray[Any]:
        """[rows, columns, the pass's channels]"""
        return np.asarray(pad(values[0], (0, 0, 0, 0, 0, self.cu)).split(self.cu)[self.tile].permute(1, 2, 0))

    def _pixel_by_pixel(self, values: Tensor) -> Expected:
        return repeating(self._tile(values), values[0, 0].numel())


def _unit(stage: str, block: str, signal: str, beats: range, expected: Expected) -> Tap:
    return Tap(stage, block, f"{_DATAPATH}.{signal}", "m_valid", beats, expected)


def _under(window: Window, row: int, column: int, size: tuple[int, ...]) -> list[Pair]:
    """The pixels under one place of a window. If it has only padding under it, any pixel will do."""
    spots = (_position(window, (row, column), divmod(tap, window.kernel[1])) for tap in range(window.taps))
    return [(y, x) for y, x in spots if 0 <= y < size[0] and 0 <= x < size[1]] or [(0, 0)]


def _position(window: Window, place: Pair, tap: Pair) -> Pair:
    y, x = (place[n] * window.stride[n] + tap[n] * window.dilation[n] - window.padding[n] for n in (0, 1))
    return y, x


def _windows(window: Window, words: NDArray[Any]) -> Expected:
    """What a line buffer gives at each beat. `words` is [rows, columns, vectors, lanes]."""
    height, width, parts, lanes = words.shape
    loops = (*window.size, *window.kernel, parts)

    def word(beat: int) -> ArrayLike:
        row, column, down, across, part = map(int, np.unravel_index(beat % np.prod(loops), loops))
        y, x = _position(window, (row, column), (down, across))
        return words[y, x, part] if 0 <= y < height and 0 <= x < width else [0] * lanes

    return word


def _times(beats: range, factor: int) -> range:
    return range(beats.start * factor, beats.stop * factor)


def _listed(values: Tensor) -> str:
    shown, more = values.flatten()[:_SHOWN].tolist(), values.numel() - _SHOWN
    return f"{shown} and {more:,} more" if more > 0 else str(shown)
