"""The windows of ONNX's convolution and pooling, one axis at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cee_model.cnn.graph import Window
from cee_model.cnn.importer.nodes import Array, Node
from cee_model.cnn.importer.views import MAX_AXIS, Dims, Layout, View, require


class Axis(NamedTuple):
    length: int = 1  # of the input
    size: int = 1  # of the output
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def idle(self) -> bool:
        return self.size == self.length and (self.kernel, self.before) == (1, 0) and 1 in (self.stride, self.size)

    def taps(self, with_pads: bool) -> Array:
        """For each output, the number of kernel positions that fall on the input."""
        edges = np.array([[-self.before], [self.length + self.after]] if with_pads else [[0], [self.length]])
        starts = np.arange(self.size) * self.stride - self.before
        low, high = (-((starts - edges) // self.dilation)).clip(0, self.kernel)
        return np.asarray(high - low)


def settings(node: Node, lengths: Dims, kernel: Sequence[int]) -> tuple[str, list[Axis]]:
    """The `auto_pad` mode, and the axes without their sizes."""
    rank, mode = len(lengths), node.attribute("auto_pad", "NOTSET")
    strides, dilations = node.attribute("strides", [1] * rank), node.attribute("dilations", [1] * rank)
    pads = node.attribute("pads", [0] * 2 * rank)
    require(rank, "its input must have one or two spatial axes")
    require(mode in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"), f"auto_pad {mode} is not supported")
    require(mode == "NOTSET" or not any(pads), "pads and auto_pad exclude each other")
    require(min(*kernel, *strides, *dilations) > 0, "the kernel, strides and dilations must be positive")
    require(min(pads) >= 0, "pads must not be negative")
    columns = zip(lengths, lengths, kernel, strides, dilations, pads[:rank], pads[rank:], strict=True)
    return mode, [Axis(*column) for column in columns]


def sliding(node: Node, lengths: Dims, kernel: Sequence[int], ceil: bool = False) -> list[Axis]:
    mode, axes = settings(node, lengths, kernel)
    for index, axis in enumerate(axes):
        length, stride, before, after = axis.length, axis.stride, axis.before, axis.after
        if mode.startswith("SAME"):
            total = max(0, (length - 1) // stride * stride + axis.span - length)
            before = (total + (mode == "SAME_LOWER")) // 2
            after = total - before
        slack = before + length + after - axis.span
        size = slack // stride + 1
        if ceil and mode == "NOTSET":
            size = -(-slack // stride) + 1
            size -= (size - 1) * stride >= before + length  # no window starts in the far padding
        elif ceil and mode == "VALID" and slack % stride:  # ONNX's text rounds down here, and its runtime rounds up
            settled = len(node.declared) > 2 and all(node.declared[2:])
            require(settled, "with both ceil_mode and auto_pad VALID the result's size is unclear; drop one")
        require(size > 0, f"its window of {axis.span} must fit the padded input of {before + length + after}")
        require(size <= MAX_AXIS, f"its result is {size:,} long, and the limit is {MAX_AXIS:,}")
        axes[index] = axis._replace(size=size, before=before, after=after)
    return axes


def as_image(x: View) -> Layout:
    require(len(x.dims) in (3, 4), "its input must have one or two spatial axes")
    return Layout(x.axes[1], x.axes[2] if len(x.dims) == 4 else [], x.axes[-1])


def window(axes: Sequence[Axis]) -> Window:
    rows, columns = (Axis(), *axes)[-2:]
    return Window(
        size=(rows.size, columns.size),
        kernel=(rows.kernel, columns.kernel),
        stride=(rows.stride, columns.stride),
        dilation=(rows.dilation, columns.dilation),
        padding=(rows.before, columns.before),
    )
