import itertools
import math
import random

import cocotb
from cocotb.triggers import RisingEdge

from cee_host.cnn import descriptor
from cee_model.cnn.network import Window
from cee_tb.kit import clocking
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario
from cee_tb.kit.cnn.stimulus import any_size, random_window
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "4-bit": {"WIDTH": 8, "DEPTH": 16, "PARTS": 2, "BITS": 4},
    "16-bit": {"WIDTH": 16, "DEPTH": 64, "PARTS": 1, "BITS": 16},
}


def small_scan(kind):
    """Tall and deep ones reach the counters' high bits."""
    shape = {name: random.choice([1, 2, 3, random.randint(1, 15)]) for name in ("images", "height", "width", "parts")}
    if kind == "deep":
        shape |= {"width": 1, "parts": random.randint(9, 15)}
    if kind == "tall":
        shape |= {"images": random.randint(4, 10), "height": random.randint(12, 15), "parts": 1}
        return shape, Window((shape["height"], 1), (random.randint(1, 3), 1))
    most = min(2 ** (settings()["BITS"] // 2) - 1, 11)
    return shape, random_window((shape["height"], shape["width"]), most, random.choice([2, 4, 15]))


def large_scan():
    """Its windows are spread over the whole input."""
    bits = settings()["BITS"]
    shape = {name: any_size(min(settings()["DEPTH"], 2**bits - 1)) for name in ("height", "width")}
    kernel, stride, dilation, padding = ([any_size(2 ** (bits // 2) - 1) for _ in shape] for _ in range(4))
    outputs = [min((size + padding[a] - 1) // stride[a] + 1, 2**bits - 1) for a, size in enumerate(shape.values())]
    return shape | {"images": any_size(3), "parts": any_size(15)}, Window(outputs, kernel, stride, dilation, padding)


def kernel_scan(kernel):
    """Two windows that lie wholly on the input."""
    window = Window((1, 2), kernel, (1, random.randint(1, 3)))
    return {"images": 1, "height": kernel[0], "width": kernel[1] + window.stride[1], "parts": 1}, window


def fitted(shape, window):
    """The block's inputs, often with the fewest rows in the buffer that will do. None if the rows do not fit."""
    bits, depth, parts_in_word = settings()["BITS"], settings()["DEPTH"], settings()["PARTS"]
    first_part = random.randrange(parts_in_word)
    row_words = -(-(first_part + shape["parts"]) // parts_in_word) * shape["width"]
    fewest = min(window.span(0), shape["height"])
    if fewest * row_words > depth or row_words >= 2**bits:
        return None
    rows = random.choice([fewest, min(depth // row_words, 2**bits - 1)])
    shape = shape | {"first_part": first_part, "rows": rows, "row_words": row_words}
    shape |= {"window": descriptor.pack_window(window, bits // 2)}
    return shape | {"out_height": window.size[0], "out_width": window.size[1]}


def word_count(shape):
    return shape["images"] * shape["height"] * shape["row_words"]


def random_shape(kind):
    """A large one has more words than the buffer."""
    depth = settings()["DEPTH"]
    while True:
        shape, window = large_scan() if kind == "large" else small_scan(kind)
        steps = shape["images"] * shape["parts"] * math.prod(window.size + window.kernel)
        if not (shape := fitted(shape, window)):
            continue
        if depth < word_count(shape) < 1.3 * depth + 200 and steps < 3000 if kind == "large" else steps < 500:
            return shape, window


def windows(shape, window, words):
    parts = range(shape["first_part"], shape["first_part"] + shape["parts"])
    for image, *output in itertools.product(range(shape["images"]), *map(range, window.size)):
        taps = list(itertools.product(*map(range, window.kernel), parts))
        for index, (*tap, part) in enumerate(taps):
            y, x = (output[a] * window.stride[a] + tap[a] * window.dilation[a] - window.padding[a] for a in (0, 1))
            inside = 0 <= y < shape["height"] and 0 <= x < shape["width"]
            at = (image * shape["height"] + y) * shape["row_words"] + part // settings()["PARTS"] * shape["width"] + x
            beat = {"first": index == 0, "last": index == len(taps) - 1, "padding": not inside, "part": part}
            yield beat | {"data": words[at] if inside else 0}


async def permit(dut, chance):
    """Windows start only when they may, and each start is reported."""
    starts = [False] * 3
    while True:
        dut.may_start.value = random.random() < chance[0]
        await RisingEdge(dut.clk)
        if dut.rst.value:
            starts = [False] * 3
            continue
        assert dut.may_start.value or not dut.started.value
        starts.append(bool(dut.started.value))
        assert starts.pop(0) == bool(dut.m_valid.value and dut.m_first.value)


class WindowBench(Bench):
    def __init__(self, dut):
        super().__init__(dut)
        self.words, self.chance = self.source("s_", "data"), [1]
        self.expected = self.monitor("m_", "first", "last", "padding", "part", "data")

    async def start(self):
        await super().start()
        cocotb.start_soon(permit(self.dut, self.chance))

    async def scan(self, shape, window, to_the_end=True):
        dut = self.dut
        for name, value in shape.items():
            dut[name].value = value
        dut.rst.value = 1
        await clocking.cycles(dut, 3)
        self.expected.clear()
        dut.rst.value, self.chance[0] = 0, random.choice([1, 0.3])
        words = [random.getrandbits(len(dut.s_data)) for _ in range(word_count(shape))]
        self.expected.extend(beat | {"window": window} for beat in windows(shape, window, words))
        sending = cocotb.start_soon(self.words.send(beats(data=words), random.choice([0, 0, 0.6])))
        await (self.finish(patience=60_000) if to_the_end else clocking.cycles(dut, 25))
        sending.cancel()
        self.words.rest()


@scenario(250_000)
async def random_windows(dut):
    bench = WindowBench(dut)
    await bench.start()
    for kind in ["any"] * 90 + ["tall", "deep"] * 8 + ["large"] * 3:
        await bench.scan(*random_shape(kind), to_the_end=kind == "large" or random.random() < 0.85)


@scenario(50_000)
async def every_kernel_up_to_11x11(dut):
    bench = WindowBench(dut)
    await bench.start()
    for kernel in itertools.product(range(1, min(12, 2 ** (settings()["BITS"] // 2))), repeat=2):
        shape, window = kernel_scan(kernel)
        if shape := fitted(shape, window):
            await bench.scan(shape, window)


def test_window_buffer(run_bench):
    run_bench()
