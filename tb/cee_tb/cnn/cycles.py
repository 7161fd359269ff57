"""Predicts the engine's cycles a row at a time: each stage starts a row when its input and its buffer allow."""

from collections.abc import Iterator
from functools import cache

from cee_tb.cnn.compiler import Pass, Program
from cee_tb.cnn.engine import Engine

# Register stages on the way, as simulated.
_REQUEST = 6  # from asking for a word to having it, besides the memory's latency
_CONTROL = 9  # checking a descriptor, and clearing up after a pass
_CONVOLVE = 17  # from a window's last step to the pooling's buffer, besides the adder tree
_POOL = 14  # from there to memory's answer, besides its latency and the last burst
_BURST = 16

_TIMED = ["images", "height", "width", "first_part", "parts", "add", "gate"]
_TIMED += [f"{stage}_{name}" for stage in ("conv", "pool") for name in ("height", "width", "rows", "window")]


def predict(program: Program, latency: int = 30) -> list[int]:
    """Cycles for each layer."""
    cycles = [0] * len(program.network.layers)
    for each in program.passes:
        cycles[each.layer] += _pass_cycles(each, program.engine, latency)
    return cycles


def _pass_cycles(each: Pass, engine: Engine, latency: int) -> int:
    shape = tuple((name, each.fields.get(name, 0)) for name in _TIMED)
    return 2 * (latency + _REQUEST) + _CONTROL + each.parameter_words + _run_cycles(shape, engine, latency)


def _rows(window: int, images: int, height: int, outputs: int) -> Iterator[tuple[int, int]]:
    """For each output row, the input rows that it has passed and that it needs, counted over all images."""
    kernel, stride, dilation, padding = window.to_bytes(8)[:4]
    for base in range(0, images * height, height):
        for top in range(-padding, outputs * stride - padding, stride):
            taps = [y + 1 for y in range(top, top + kernel * dilation, dilation) if 0 <= y < height]
            yield base + min(max(top, 0), height), base + max(taps, default=0)


@cache
def _run_cycles(shape: tuple[tuple[str, int], ...], engine: Engine, latency: int) -> int:
    f = dict(shape)
    row_words = -(-(f["first_part"] + f["parts"]) // engine.parts) * f["width"]
    operand_words = f["conv_width"] * (f["add"] or f["gate"])
    taps = {
        stage: f[f"{stage}_window"].to_bytes(8)[0] * f[f"{stage}_window"].to_bytes(8)[4] for stage in ("conv", "pool")
    }
    conv_row, pool_row = f["conv_width"] * taps["conv"] * f["parts"], f["pool_width"] * taps["pool"]
    last_taps = f["conv_window"].to_bytes(8)[4] * f["parts"]  # steps that need a window's newest row

    bus = latency + _REQUEST
    arrived, room_at, convolved = [0], [0] * f["conv_rows"], [0]
    for passed, needed in _rows(f["conv_window"], f["images"], f["height"], f["conv_height"]):
        room_at += [convolved[-1] + latency + _REQUEST] * (passed + f["conv_rows"] - len(room_at))
        while len(arrived) <= needed:
            bus = max(bus, room_at[len(arrived) - 1]) + row_words
            arrived.append(bus)
        bus += operand_words
        early = taps["conv"] * f["parts"] - last_taps
        convolved.append(max(max(convolved[-1], arrived[needed] - early) + conv_row, bus if operand_words else 0))

    pooled = 0
    for _, needed in _rows(f["pool_window"], f["images"], f["conv_height"], f["pool_height"]):
        pooled = max(pooled, convolved[needed] + _CONVOLVE + engine.vec_size.bit_length() - 1) + pool_row
    return pooled + _POOL + min(f["pool_width"], _BURST) // 2 + latency
