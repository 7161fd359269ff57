"""Packs the kernel's rows of a narrow first layer into channels, so that three colours do not idle the array.

The host copies each input row's windows side by side. That moves values and computes nothing.
"""

from dataclasses import replace

import torch
from torch import Tensor

from cee_host.cnn.engine import Engine
from cee_model.cnn import integer
from cee_model.cnn.network import Conv, Network, Window


def pack_kernel_rows(network: Network, engine: Engine) -> tuple[Network, Window | None]:
    """The same network on a packed input and the window that packs it, if that saves cycles."""
    first, (channels, height, _) = network.layers[0], network.shape
    readers = [layer.source for layer in network.layers] + [x.operand.tensor for x in network.layers if x.operand]
    if not isinstance(conv := first.core, Conv) or conv.groups > 1 or readers.count(0) > 1:
        return network, None
    window, taps = conv.window, conv.window.kernel[1]
    if -(-channels * taps // engine.vec_size) >= taps * -(-channels // engine.vec_size):
        return network, None

    def only(axis: int, size: tuple[int, int]) -> Window:
        def kept(pair: tuple[int, int], other: int) -> tuple[int, int]:
            return (other, pair[1]) if axis else (pair[0], other)

        return Window(
            size, kept(window.kernel, 1), kept(window.stride, 1), kept(window.dilation, 1), kept(window.padding, 0)
        )

    weight = conv.weight.permute(0, 3, 1, 2).flatten(1, 2)[..., None]
    packed = replace(first, core=replace(conv, window=only(0, window.size), weight=weight))
    shape = (channels * taps, height, window.size[1])
    return replace(network, shape=shape, layers=(packed, *network.layers[1:])), only(1, shape[1:])


def packed_input(images: Tensor, window: Window | None) -> Tensor:
    return images if window is None else torch.cat(list(integer.taps(images, window)), 1)
