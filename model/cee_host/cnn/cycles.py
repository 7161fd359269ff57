"""Predicts the engine's cycles a row at a time: each stage starts a row when its input and its buffer allow."""

from collections.abc import Iterator
from functools import cache

from cee_host.cnn.compiler import Program, Scan
from cee_host.cnn.engine import Engine
from cee_host.layout import MEMORY_LATENCY

# Register stages on the way, as simulated.
_REQUEST = 6  # from asking for a word to having it, besides the memory's latency
_CONTROL = 9  # checking a descriptor, and clearing up after a pass
_CONVOLVE = 17  # from a window's last step to the pooling's buffer, besides the adder tree
_POOL = 14  # from there to memory's answer, besides its latency and the last burst
_BURST = 16


def predict(program: Program, latency: int = MEMORY_LATENCY) -> list[int]:
    """Cycles for each layer."""
    layers = program.network.layers
    cycles = [0] * len(layers)
    for each in program.passes:
        has_operand = layers[each.layer].operand is not None
        cycles[each.layer] += 2 * (latency + _REQUEST) + _CONTROL + each.parameter_words
        cycles[each.layer] += _run_cycles(
            each.conv, each.pool, len(each.vectors), has_operand, program.images, program.engine, latency
        )
    return cycles


def _rows(scan: Scan, images: int) -> Iterator[tuple[int, int]]:
    """For each output row, the input rows that it has passed and that it needs, counted over all images."""
    window, height = scan.window, scan.height
    for base in range(0, images * height, height):
        for row in range(window.size[0]):
            top = row * window.stride[0] - window.padding[0]
            taps = [y + 1 for y in range(top, top + window.span(0), window.dilation[0]) if 0 <= y < height]
            yield base + min(max(top, 0), height), base + max(taps, default=0)


@cache  # a layer's tiles are mostly alike
def _run_cycles(
    conv: Scan, pool: Scan, parts: int, has_operand: bool, images: int, engine: Engine, latency: int
) -> int:
    conv_width, pool_width = conv.window.size[1], pool.window.size[1]
    conv_row, pool_row = conv_width * conv.window.taps * parts, pool_width * pool.window.taps
    operand_words = conv_width * has_operand
    early = (conv.window.taps - conv.window.kernel[1]) * parts  # steps before a window needs its newest row

    bus = latency + _REQUEST
    arrived, room_at, convolved = [0], [0] * conv.rows, [0]
    for passed, needed in _rows(conv, images):
        room_at += [convolved[-1] + latency + _REQUEST] * (passed + conv.rows - len(room_at))
        while len(arrived) <= needed:
            bus = max(bus, room_at[len(arrived) - 1]) + conv.row_words
            arrived.append(bus)
        bus += operand_words
        convolved.append(max(max(convolved[-1], arrived[needed] - early) + conv_row, bus if has_operand else 0))

    pooled = 0
    for _, needed in _rows(pool, images):
        pooled = max(pooled, convolved[needed] + _CONVOLVE + engine.vec_size.bit_length() - 1) + pool_row
    return pooled + _POOL + min(pool_width, _BURST) // 2 + latency
