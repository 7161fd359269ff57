"""Convolution and transposed convolution, in one or two dimensions."""

import math

import torch
from torch import Tensor

from cee_model.cnn.graph import Conv
from cee_model.cnn.importer.builder import Builder
from cee_model.cnn.importer.nodes import Node, Operator
from cee_model.cnn.importer.views import MAX_AXIS, View, require
from cee_model.cnn.importer.windows import Axis, as_image, settings, sliding, window

MAX_PHASE_WEIGHTS = 1 << 28


def conv(node: Node, net: Builder) -> View:
    x, weight, groups = _operands(node, net)
    axes = sliding(node, x.dims[2:], weight.shape[2:])
    for index, axis in enumerate(axes):
        x, zeros = x.unpadded(2 + index)
        axes[index] = axis._replace(before=axis.before + zeros)
    core = Conv(window(axes), groups, weight.reshape(*weight.shape[:2], *window(axes).kernel))
    return _convolved(node, net, x, core, [axis.size for axis in axes], weight.numel() * math.prod(core.window.size))


def conv_transpose(node: Node, net: Builder) -> View:
    """Each phase of the output is an ordinary convolution, with its own share of the taps."""
    x, weight, groups = _operands(node, net)
    macs, (mode, axes) = weight.numel() * math.prod(x.dims[2:]), settings(node, x.dims[2:], weight.shape[2:])
    extras, wanted = node.attribute("output_padding", [0] * len(axes)), node.attribute("output_shape")
    for index, (axis, extra) in enumerate(zip(axes, extras, strict=True)):
        full = (axis.length - 1) * axis.stride + axis.span + extra
        size, before = full - axis.before - axis.after, axis.before
        if wanted or mode.startswith("SAME"):
            size = wanted[index - len(axes)] if wanted else axis.length * axis.stride
            require(wanted or size <= full, "with auto_pad, its kernel must span its stride")
            before = max(full - size + (mode != "SAME_UPPER"), 0) // 2
        require(0 < size <= MAX_AXIS, f"its result is {size:,} long, and the limit is {MAX_AXIS:,}")
        axes[index] = axis._replace(size=size, before=before)

    rows, columns = (Axis(), *axes)[-2:]
    weight = weight.reshape(groups, -1, weight.shape[1], rows.kernel, columns.kernel).transpose(1, 2).flatten(0, 1)
    (down, high, row_axis), (across, wide, column_axis) = _phases(rows), _phases(columns)
    sizes = rows.stride, columns.stride, row_axis.kernel, column_axis.kernel
    require(math.prod((*sizes, *weight.shape[:2])) <= MAX_PHASE_WEIGHTS, "its strides or dilations are too large")
    phased = torch.zeros(*sizes, *weight.shape[:2])
    phased[down[:, None], across, high[:, None], wide] = weight.permute(2, 3, 0, 1)
    core = Conv(window([row_axis, column_axis]), groups, phased.permute(4, 0, 1, 5, 2, 3).flatten(0, 2), sizes[:2])
    return _convolved(node, net, x, core, [axis.size for axis in axes], macs)


def _phases(axis: Axis) -> tuple[Tensor, Tensor, Axis]:
    """For each tap of a transposed convolution, its phase and its place in the ordinary kernel, and that kernel."""
    lands = torch.arange(axis.kernel) * axis.dilation - axis.before
    back = lands // axis.stride  # output position stride * q + phase takes input position q - back
    furthest, size = int(back[-1]), -(-axis.size // axis.stride)
    return lands % axis.stride, furthest - back, Axis(axis.length, size, furthest - int(back[0]) + 1, before=furthest)


def _operands(node: Node, net: Builder) -> tuple[View, Tensor, int]:
    x, weight, groups = net.applied(node.view()), node.weights(1), node.attribute("group", 1)
    require(len(x.dims) in (3, 4), "its input must have one or two spatial axes")
    channels = weight.shape[1] * groups if node.operator == "Conv" else len(weight)
    require(
        weight.dim() == len(x.dims) and channels == x.dims[1] and groups > 0 and len(weight) % groups == 0,
        f"a weight of shape {list(weight.shape)} does not fit an input of {list(x.dims[1:])} in {groups} groups",
    )
    kernel = list(weight.shape[2:])
    require(node.attribute("kernel_shape", kernel) == kernel, "kernel_shape must be the weight's")
    return x, weight, groups


def _convolved(node: Node, net: Builder, x: View, core: Conv, sizes: list[int], macs: int) -> View:
    phases = math.prod(core.spread)
    channels, (height, width) = len(core.weight) // phases, (1, *sizes)[-2:]
    bias = torch.zeros(channels) if node.constant(2) is None else node.weights(2)
    require(bias.shape == (channels,), "the bias must have one value for each output channel")
    source = net.place(x, as_image(x))
    result = net.layer(source, core, (channels, height, width), macs=macs, bias=bias.repeat_interleave(phases))
    return View.plain(result.tensor, (x.dims[0], channels, *sizes))


OPERATORS: dict[str, Operator] = {"Conv": conv, "ConvTranspose": conv_transpose}
