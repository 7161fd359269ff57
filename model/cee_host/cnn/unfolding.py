"""Lays an input of few channels out so that its first convolution fills the array's vectors.

The host copies the taps of each window, or of each of its rows, into the channels of one pixel. It does no arithmetic.
"""

from dataclasses import replace

import torch
from torch import Tensor

from cee_host.cnn.engine import Engine, ceil_div
from cee_model.cnn import cores
from cee_model.cnn.graph import Conv, Pair, Shape, Window
from cee_model.cnn.network import Network

MAX_GROWTH = 4  # of the input in memory


def unfolded(network: Network, engine: Engine) -> tuple[Network, dict[str, Window]]:
    """The same network on unfolded inputs, and for each of them the window whose taps become its channels."""
    ports, layers, windows = list(network.inputs), list(network.layers), {}
    for number, port in enumerate(ports):
        readers = [index for index, layer in enumerate(layers) for name in layer.reads if name == port.tensor]
        if len(readers) != 1 or (layer := layers[readers[0]]).sources != (port.tensor,) or layer.plane:
            continue
        conv = layer.core
        if isinstance(conv, Conv) and conv.groups == 1 and (best := _best(conv.window, port.shape, engine)):
            taken, left = best
            weight = conv.weight.unflatten(2, (left.kernel[0], -1)).permute(0, 3, 4, 1, 2).flatten(1, 3)[..., None]
            layers[readers[0]] = replace(layer, core=replace(conv, window=left, weight=weight))
            ports[number], windows[port.tensor] = replace(port, shape=(weight.shape[1], *taken.size)), taken
    return replace(network, inputs=tuple(ports), layers=tuple(layers)), windows


def unfold(x: Tensor, window: Window) -> Tensor:
    return torch.cat(list(cores.taps(x, window)), 1)


def _best(window: Window, shape: Shape, engine: Engine) -> tuple[Window, Window] | None:
    """What the host takes of the window and what is left to the engine, if that saves a tenth of its steps."""
    channels, height, width = shape

    def steps(taken: Window, left: Window) -> int:
        return left.taps * ceil_div(channels * taken.taps, engine.vec_size)

    def fits(taken: Window) -> bool:
        beats = engine.blocks(channels * taken.taps) * taken.size[0] * taken.size[1]
        return beats <= MAX_GROWTH * engine.blocks(channels) * height * width

    by_row = _one_axis(window, 1, (height, window.size[1])), _one_axis(window, 0, window.size)
    ways = [way for way in (by_row, (window, Window(window.size))) if fits(way[0])]
    best = min(ways, key=lambda way: steps(*way), default=None)
    return best if best and steps(*best) <= 0.9 * steps(Window((height, width)), window) else None


def _one_axis(window: Window, axis: int, size: Pair) -> Window:
    def kept(pair: Pair, other: int) -> Pair:
        return (other, pair[1]) if axis else (pair[0], other)

    return Window(
        size, kept(window.kernel, 1), kept(window.stride, 1), kept(window.dilation, 1), kept(window.padding, 0)
    )
