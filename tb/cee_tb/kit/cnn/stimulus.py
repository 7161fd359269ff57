"""Small random windows and networks for the benches, made without ONNX or calibration."""

import itertools
import random

import torch
from numpy.random import Generator

from cee_model.cnn.network import LRN_SEGMENTS, Conv, Layer, Lrn, Network, Operand, Pair, Pool, Window


def any_size(most: int) -> int:
    """From 1 to `most`, with every count of bits as likely."""
    return random.randint(1, min(most, 2 ** random.randint(1, most.bit_length())))


def random_lrn(rng: Generator, reach: int, top: int = 2**24) -> Lrn:
    base = rng.integers(top, size=LRN_SEGMENTS)
    return Lrn(reach, torch.tensor(base), torch.tensor(rng.integers(base + 1)))


def random_window(size: Pair, most: int, outputs: int) -> Window:
    """Its numbers are at most `most`, and it may hang far over the input's edges."""

    def pair(low: int) -> Pair:
        rows, columns = (random.randint(low, random.choice([2, 3, most])) for _ in size)
        return rows, columns

    return Window((random.randint(1, outputs), random.randint(1, outputs)), pair(1), pair(1), pair(1), pair(0))


def random_conv(rng: Generator, inputs: int, outputs: int, window: Window, groups: int = 1) -> Conv:
    """Its outputs are about as large as its inputs."""
    weight = torch.tensor(rng.integers(-128, 128, (outputs, inputs // groups, *window.kernel))).char()
    gain = 2**24 / (74 * weight[0].numel() ** 0.5)
    scale = torch.tensor(rng.uniform(0.5, 1.5, outputs) * gain).int()
    return Conv(window, groups, weight, torch.tensor(rng.integers(-(2**16), 2**16, outputs)).int(), scale)


def long_rows(rng: Generator, channels: int, width: int) -> Network:
    """One residual layer with pooling on three rows, which can be long enough to fill bursts and FIFOs."""
    conv = random_conv(rng, channels, channels, Window((3, width), (2, 1), padding=(1, 0)))
    pool = Pool(Window((2, width - 1), (2, 2)), "max")
    layer = Layer("residual", 0, conv, (channels, 2, width - 1), 8, 1, Operand(0, "add", 22), pool=pool)
    return Network((channels, 3, width), 8, (layer,))


def every_combination(rng: Generator, channels: int) -> Network:
    """A layer for each choice of core, operand, ReLU and pooling. Each reads the 2x2 input."""
    pools = [None, Pool(Window((1, 2), (2, 1)), "max"), Pool(Window((2, 1), (1, 2)), "average")]
    operands = [None, Operand(0, "add", 22), Operand(0, "gate")]
    layers: list[Layer] = []
    for lrn, operand, relu, pool in itertools.product((False, True), operands, (False, True), pools):
        core = random_lrn(rng, 2, 2**21) if lrn else random_conv(rng, channels, channels, Window((2, 2)))
        shape = (channels, *(pool.window.size if pool else (2, 2)))
        layers.append(Layer(f"mode {len(layers)}", 0, core, shape, 8, int(not lrn), operand, relu=relu, pool=pool))
    return Network((channels, 2, 2), 8, tuple(layers))


def every_feature(rng: Generator, channels: int) -> Network:
    """A few hundred cycles through each mode of the datapath, on a 5x4 input."""

    def conv(inputs: int, window: Window, groups: int = 1, outputs: int = channels) -> Conv:
        return random_conv(rng, inputs, outputs, window, groups)

    full, small = (channels, 4, 3), (channels, 2, 2)
    overlapping = Pool(Window((2, 2), (3, 2), (2, 1), padding=(1, 0)), "max")
    dilated, mean = Window((2, 2), (2, 1), dilation=(2, 1), padding=(1, 0)), Pool(Window((1, 1), (2, 2)), "average")
    layers = (
        Layer("strided", 0, conv(3, Window((4, 3), (2, 2), (1, 2), padding=(0, 1))), full, 8, 1),
        Layer("gate", 1, conv(channels, Window((4, 3)), 2), full, 8, 1, Operand(1, "gate")),
        Layer("lrn", 2, random_lrn(rng, 2, 2**21), small, 8, 0, Operand(1, "add", 22), pool=overlapping),
        Layer("dilated", 3, conv(channels, dilated), small, 8, 1, relu=True),
        Layer("near", 4, random_lrn(rng, 1, 2**21), (channels, 1, 1), 8, 0, pool=mean),
        Layer("last", 5, conv(channels, Window((1, 1)), outputs=3), (3, 1, 1), 8, 1),
    )
    return Network((3, 5, 4), 8, layers)
