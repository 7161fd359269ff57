"""The windows of ONNX's convolution and pooling, in one or two dimensions."""

from collections.abc import Sequence
from typing import NamedTuple

from cee_model.cnn.network import Pool, Window
from cee_model.cnn.onnx_graph import MAX_AXIS, Dims, Node


class Axis(NamedTuple):
    length: int = 1  # of the input
    size: int = 1  # of the output
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    def fewest_taps(self, with_pads: bool) -> int:
        """The least number of kernel positions that fall on the input, over all outputs."""
        low, high = (-self.before, self.length + self.after) if with_pads else (0, self.length)

        def taps_below(edge: int, start: int) -> int:
            return min(self.kernel, len(range(start, edge, self.dilation)))

        starts = (index * self.stride - self.before for index in range(self.size))
        return min(taps_below(high, start) - taps_below(low, start) for start in starts)


def conv_window(node: Node, lengths: Dims, kernel: Dims, zeros: Sequence[int]) -> Window:
    """`lengths` include the `zeros` that an earlier Pad put before each axis."""
    node.require(tuple(node.attribute("kernel_shape", kernel)) == kernel, "kernel_shape must be the weight's")
    axes = _axes(node, lengths, kernel, ceil=False)
    return _window([axis._replace(before=axis.before + zeros[index]) for index, axis in enumerate(axes)])


def pooling(node: Node, lengths: Dims) -> Pool:
    axes = _axes(node, lengths, node.attribute("kernel_shape"), node.attribute("ceil_mode", 0))
    if node.operator == "MaxPool":
        node.attribute("storage_order")  # concerns only the second output
        node.require(all(axis.fewest_taps(False) for axis in axes), "no window may lie wholly in the padding")
        return Pool(_window(axes), "max")
    with_pads = node.attribute("count_include_pad", 0)
    node.require(
        all(axis.fewest_taps(with_pads) == axis.kernel for axis in axes),
        "the divisor must be the kernel's size at every position: set count_include_pad and clear ceil_mode",
    )
    return Pool(_window(axes), "average")


def _axes(node: Node, lengths: Dims, kernel: Dims, ceil: bool) -> list[Axis]:
    rank, mode = len(lengths), node.attribute("auto_pad", "NOTSET")
    strides, dilations = node.attribute("strides", [1] * rank), node.attribute("dilations", [1] * rank)
    pads = node.attribute("pads", [0] * 2 * rank)
    node.require(rank in (1, 2), "its input must have one or two spatial axes")
    node.require(mode in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"), f"auto_pad {mode} is not supported")
    node.require(mode == "NOTSET" or not any(pads), "pads and auto_pad exclude each other")
    node.require(min(*kernel, *strides, *dilations) > 0, "the kernel, strides and dilations must be positive")
    node.require(min(pads) >= 0, "pads must not be negative")
    axes = []
    for length, taps, stride, dilation, before, after in zip(
        lengths, kernel, strides, dilations, pads[:rank], pads[rank:], strict=True
    ):
        span = (taps - 1) * dilation + 1
        if mode.startswith("SAME"):
            total = max(0, (length - 1) // stride * stride + span - length)
            before = (total + (mode == "SAME_LOWER")) // 2
            after = total - before
        slack = before + length + after - span
        size = slack // stride + 1
        if ceil and mode == "NOTSET":
            size = -(-slack // stride) + 1
            size -= (size - 1) * stride >= before + length  # no window starts in the far padding
        elif ceil and mode == "VALID" and slack % stride:  # ONNX's text rounds down here, and its runtime rounds up
            settled = len(node.declared) > 2 and all(node.declared[2:])
            node.require(settled, "with both ceil_mode and auto_pad VALID the result's size is unclear; drop one")
        node.require(size > 0, f"its window of {span} must fit the padded input of {before + length + after}")
        node.require(size <= MAX_AXIS, f"its result is {size:,} long, and the limit is {MAX_AXIS:,}")
        axes.append(Axis(length, size, taps, stride, dilation, before, after))
    return axes


def _window(axes: list[Axis]) -> Window:
    rows, columns = (*axes, Axis())[:2]
    return Window(
        size=(rows.size, columns.size),
        kernel=(rows.kernel, columns.kernel),
        stride=(rows.stride, columns.stride),
        dilation=(rows.dilation, columns.dilation),
        padding=(rows.before, columns.before),
    )
