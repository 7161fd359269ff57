"""The stages that a value of the CNN engine passes through, and what the golden model expects of each."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn.functional import pad

from cee_model.cnn import integer
from cee_model.cnn.network import SCALE_FRAC, Conv, Layer, Network, Pair, Window
from cee_tb.checked.cnn.report import PixelMismatch
from cee_tb.checked.taps import Tap, Watch, write_taps
from cee_tb.cnn.compiler import Program
from cee_tb.layout import WORD

_ENGINE = "u_cnn_engine"
_DATAPATH = f"{_ENGINE}.u_datapath"
_SHOWN = 9  # values of a list in a message


def explain(layer: Layer, tensors: list[Tensor], channel: int, row: int, column: int) -> str:
    """The values that made one output, in words."""
    if channel >= layer.shape[0]:
        return "This channel only fills a word of memory, and must be zero."
    trace, core, x = integer.trace_layer(layer, tensors), layer.core, tensors[layer.source][0]
    pixels = [(row, column)] if layer.pool is None else _under(layer.pool.window, row, column, trace.y.shape[2:])
    lines = []
    for y, x_at in pixels[:1]:
        at = (0, channel, y, x_at)
        scale = int(trace.scales.expand_as(trace.sums)[at])
        if isinstance(core, Conv):
            first = channel // (layer.shape[0] // core.groups) * core.weight.shape[1]
            group = x[first : first + core.weight.shape[1]]
            seen = torch.stack([tap[:, y, x_at] for tap in integer.taps(group, core.window)], 1)
            lines.append(f"The inputs are {_listed(seen)}, and the weights are {_listed(core.weight[channel])}.")
            lines.append(f"With the bias {core.bias[channel]} their sum is {trace.sums[at]}, and its scale is {scale}")
        else:
            seen = x[max(channel - core.reach, 0) : channel + core.reach + 1, y, x_at]
            lines.append(f"The input is {x[channel, y, x_at]}, and with its neighbouring channels {_listed(seen)}.")
            lines.append(f"It enters the rescaling as {trace.sums[at]}, and its LRN factor is {scale}")
        operand = layer.operand and f" The operand to {layer.operand.use} is {tensors[layer.operand.tensor][at]}."
        lines[-1] += f"/2^{SCALE_FRAC}.{operand or ''}"
        lines.append(f"That is {trace.z.value[at]} when rescaled, and {trace.y[at]} after the activation.")
    if layer.pool:
        values = torch.tensor([trace.y[0, channel, y, x_at] for y, x_at in pixels])
        lines.append(f"It is the first value of the {layer.pool.kind} pooling over {_listed(values)}.")
    return "\n".join(lines)


def watch(network: Network, program: Program, image: Tensor, wrong: PixelMismatch) -> Watch:
    cu, layer, tensors = program.engine.cu_num, network.layers[wrong.layer], integer.run(network, image)
    tile, lane = divmod(wrong.channel, cu)
    index, each = next((n, p) for n, p in enumerate(program.passes) if (p.layer, p.tile) == (wrong.layer, tile))
    slot, conv, pool = wrong.launch.items.index(wrong.image), each.conv.window, each.pool.window

    def pixels_of(values: Tensor) -> NDArray[np.int64]:
        """[rows, columns, the tile's channels]"""
        return pad(values[0].long(), (0, 0, 0, 0, 0, cu))[tile * cu : (tile + 1) * cu].permute(1, 2, 0).numpy()

    def stream(values: NDArray[np.int64]) -> Callable[[int], ArrayLike]:
        rows = values.reshape(-1, values.shape[-1])
        return lambda beat: rows[beat % len(rows)]

    # The beats of each stage that lead to the wrong output.
    outputs, convolved = pool.size[0] * pool.size[1], conv.size[0] * conv.size[1]
    output = range(at := slot * outputs + wrong.row * pool.size[1] + wrong.column, at + 1)
    under = _under(pool, wrong.row, wrong.column, conv.size) or [(0, 0)]
    first, last = (slot * convolved + y * conv.size[1] + x for y, x in (under[0], under[-1]))
    pixels, steps = range(first, last + 1), conv.taps * len(each.vectors)

    trace, source = integer.trace_layer(layer, tensors), program.tensors[layer.source]
    data = program.input_bytes(image) if layer.source == 0 else source.pack(tensors[layer.source])
    _, height, width = source.shape
    blocks = [vector // program.engine.parts for vector in each.vectors]
    words = np.frombuffer(data, "<i2").reshape(height, -1, width, WORD // 2)[..., :cu].astype(np.int64)
    rows = words[:, blocks[0] : blocks[-1] + 1]
    top, bottom = (y * conv.stride[0] - conv.padding[0] for y in (under[0][0], under[-1][0]))
    needed = range(height)[max(top, 0) : max(bottom + conv.span(0), 0)]
    fetched = range(*((slot * height + y) * each.conv.row_words for y in (needed.start, needed.stop)))
    y, out = pixels_of(trace.y), stream(pixels_of(tensors[wrong.layer + 1]))

    def unit(stage: str, block: str, signal: str, beats: range, expected: Callable[[int], ArrayLike]) -> Tap:
        return Tap(stage, block, f"{_DATAPATH}.{signal}", "m_valid", beats, expected)

    def pixel(stage: str, block: str, signal: str, values: Tensor) -> Tap:
        return unit(stage, block, signal, pixels, stream(pixels_of(values)))

    def read(what: str, when: str, start: int, count: int) -> Tap:
        given = np.frombuffer(program.image, "<i2", count * WORD // 2, start * WORD).reshape(count, -1)
        stage, signal = f"the memory read path, for the {what}", f"{_ENGINE}.u_axi_reader.m_data"
        return Tap(stage, "axi_reader", signal, "m_valid", range(count), given.__getitem__, when=f"{_ENGINE}.{when}")

    fetcher, path = f"{_DATAPATH}.u_row_fetcher", "the memory read path, for the"
    taps = [
        read("descriptor", "fetching", index, 1),
        read("weights", "loading", each.fields["parameters"], each.parameter_words),
        Tap(f"{path} input", "axi_reader or row_fetcher", f"{fetcher}.s_data", "is_input", fetched, stream(rows)),
    ]
    if layer.operand:
        operand = stream(pixels_of(tensors[layer.operand.tensor]))
        taps.append(Tap(f"{path} operand", "axi_reader or row_fetcher", f"{fetcher}.operand", "take", pixels, operand))
    windows = _windows(conv, words.swapaxes(1, 2)[:, :, blocks])
    taps.append(
        unit("the input's line buffer", "window_buffer", "u_input_buffer.m_data", _times(pixels, steps), windows)
    )
    if isinstance(layer.core, Conv):
        taps.append(pixel("the convolver", "convolver", "u_convolver.m_sums", trace.sums))
        taps.append(
            replace(
                pixel("the convolver", "convolver", "u_convolver.scales", trace.scales.expand_as(trace.sums)),
                radix="dec",
            )
        )
    else:
        # The channels that fill the last block have neighbours, and so have factors.
        factors = integer.lrn_factor(pad(tensors[layer.source], (0, 0, 0, 0, 0, cu)), layer.core)
        taps.append(pixel("the LRN unit", "lrn", "u_lrn.m_values", tensors[layer.source]))
        taps.append(replace(pixel("the LRN unit", "lrn", "u_lrn.m_factors", factors), radix="dec"))
    cells = _windows(pool, y[:, :, None])
    taps += [
        pixel("the rescaling", "rescale", "u_rescale.m_values", trace.z.value),
        pixel("the activation", "activation", "u_activation.m_values", trace.y),
        unit("the pooling's line buffer", "window_buffer", "u_pool_buffer.m_data", _times(output, pool.taps), cells),
        unit("the pooler", "pooler", "u_pooler.m_values", output, out),
    ]
    result = replace(unit("the result FIFO", "reserved_fifo", "u_results.m_data", output, out), valid="m_valid m_ready")
    target, arena = program.tensors[wrong.layer + 1], wrong.launch.addresses[0]

    def address(word: int) -> int:
        row, column = divmod(word, pool.size[1])
        return arena + (target.block_start(tile) + row * target.row_words + column) * WORD

    taps += write_taps(_ENGINE, program.images * outputs, address, replace(result, width=16))
    in_pass = [replace(tap, when=f"{tap.when} && {_ENGINE}.pass_index == {index}") for tap in taps]
    return Watch(in_pass, wrong.launch.time_ns, lane, max(steps, pool.taps))


def _under(window: Window, row: int, column: int, size: tuple[int, ...]) -> list[Pair]:
    """The pixels under one place of a window, without the padding."""
    spots = (_position(window, (row, column), divmod(tap, window.kernel[1])) for tap in range(window.taps))
    return [(y, x) for y, x in spots if 0 <= y < size[0] and 0 <= x < size[1]]


def _position(window: Window, place: Pair, tap: Pair) -> Pair:
    y, x = (place[n] * window.stride[n] + tap[n] * window.dilation[n] - window.padding[n] for n in (0, 1))
    return y, x


def _windows(window: Window, words: NDArray[np.int64]) -> Callable[[int], ArrayLike]:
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
