"""Operators that only move values. All but Concat just give a new view."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate, chain

import numpy as np

from cee_model.cnn.graph import copying
from cee_model.cnn.importer.builder import Builder
from cee_model.cnn.importer.elementwise import combined, without_repeats
from cee_model.cnn.importer.nodes import Array, Node, Operator, Value, counted_from_start, dims_of
from cee_model.cnn.importer.views import Factor, Layout, View, among, counting, require, without
from cee_model.errors import InputError

# An output position's place in the input, from the scale and the sizes of the input and the output.
COORDINATES: dict[str, Callable[[Array, np.float32, int, int], Array]] = {
    "align_corners": lambda at, scale, old, new: at * (old - 1) / max(new - 1, 1),
    "asymmetric": lambda at, scale, old, new: at / scale,
    "half_pixel": lambda at, scale, old, new: (at + 0.5) / scale - 0.5,
    "pytorch_half_pixel": lambda at, scale, old, new: ((at + 0.5) / scale - 0.5) * (new > 1),
    "tf_half_pixel_for_nn": lambda at, scale, old, new: (at + 0.5) / scale,
}
ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "ceil": np.ceil,
    "floor": np.floor,
    "round_prefer_ceil": lambda place: np.floor(place + 0.5),
    "round_prefer_floor": lambda place: np.ceil(place - 0.5),
}


def reshape(node: Node, net: Builder) -> View:
    x = node.view()
    dims = list(x.dims)
    if node.operator == "Flatten":
        axis = node.attribute("axis", 1)
        dims = [math.prod(dims[:axis]), math.prod(dims[axis:])]
    elif node.operator == "Squeeze":
        axes = node.argument(1, "axes", [axis for axis, size in enumerate(dims) if size == 1])
        dims = [size for axis, size in enumerate(dims) if axis not in counted_from_start(axes, len(dims))]
    elif node.operator == "Unsqueeze":
        axes = np.ravel(node.argument(1, "axes")).tolist()
        for axis in sorted(counted_from_start(axes, len(dims) + len(axes))):
            dims.insert(axis, 1)
    else:
        keeps = not node.attribute("allowzero", 0)
        dims = [dims[axis] if keeps and not size else size for axis, size in enumerate(node.argument(1, "shape"))]
        if -1 in dims:
            dims[dims.index(-1)] = math.prod(x.dims) // -math.prod(dims)
    require(min(dims, default=1) > 0 and math.prod(dims) == math.prod(x.dims), "it must keep the number of values")
    return _reshaped(net, x, dims)


def _reshaped(net: Builder, x: View, dims: Sequence[int]) -> View:
    try:
        _ = x.reshaped(dims).axes
    except InputError:  # a padded or gathered axis splits only once it is stored
        x = net.stored(x)
    return x.reshaped(dims)


def transpose(node: Node, net: Builder) -> View:
    x = node.view()
    return x.transposed(node.attribute("perm", range(len(x.dims))[::-1]))


def depth_to_space(node: Node, net: Builder) -> View:
    x, side, mode = node.view(), node.attribute("blocksize"), node.attribute("mode", "DCR")
    images, depth, height, width = x.dims
    require(side > 0 and depth % side**2 == 0 and mode in ("DCR", "CRD"), "its blocks must divide the channels")
    channels = depth // side**2
    if mode == "DCR":
        x = _reshaped(net, x, (images, side, side, channels, height, width)).transposed((0, 3, 4, 1, 5, 2))
    else:
        x = _reshaped(net, x, (images, channels, side, side, height, width)).transposed((0, 1, 4, 2, 5, 3))
    return x.reshaped((images, channels, height * side, width * side))


def expand(node: Node, net: Builder) -> View:
    x = net.applied(node.view())
    return x.expanded(np.broadcast_shapes(x.dims, tuple(node.argument(1, "shape"))))


def _indexed(net: Builder, x: View, axis: int, places: Array) -> View:
    x = net.applied(x)
    mixed = x.axes[axis]
    if among(mixed, x.natural.channels) and without(mixed, x.natural.channels + x.batch):  # as after a Flatten
        layout = x.with_channels(mixed)._replace(channels=mixed)
        x = View.of(net.place(x, layout).tensor, layout, x.parts, x.dims)
    return x.indexed(axis, places.astype(np.float64))


def slice_(node: Node, net: Builder) -> View:
    x, starts, ends = node.view(), node.argument(1, "starts"), node.argument(2, "ends")
    axes = counted_from_start(node.argument(3, "axes", range(len(starts))), len(x.dims))
    for axis, start, end, step in zip(axes, starts, ends, node.argument(4, "steps", [1] * len(axes)), strict=True):
        x = _indexed(net, x, axis, np.arange(x.dims[axis])[max(start, -x.dims[axis]) : end : step])
    return x


def split(node: Node, net: Builder) -> list[View]:
    x, parts = net.applied(node.view()), len(node.proto.output)
    axis = range(len(x.dims))[node.attribute("axis", 0)]
    length, size = x.dims[axis], -(-x.dims[axis] // node.attribute("num_outputs", parts))
    sizes = node.argument(1, "split", [size] * (parts - 1) + [length - size * (parts - 1)])
    require(len(sizes) == parts and sum(sizes) == length, "its parts must add up to the axis")
    return [_indexed(net, x, axis, np.arange(end - n, end)) for n, end in zip(sizes, accumulate(sizes), strict=True)]


def gather(node: Node, net: Builder) -> View:
    x, indices = node.view(), node.constant(1)
    axis = range(len(x.dims))[node.attribute("axis", 0)]
    y = _indexed(net, x, axis, np.arange(x.dims[axis])[indices.ravel()])
    return _reshaped(net, y, (*x.dims[:axis], *indices.shape, *x.dims[axis + 1 :]))


def gather_nd(node: Node, net: Builder) -> View:
    """PyTorch's adaptive pooling takes its windows with it."""
    x, given = node.view(), node.constant(1)
    varying = [without_repeats(places) for places in np.moveaxis(given, -1, 0)]
    lists, indices = [places.ravel() for places in varying], np.stack(np.broadcast_arrays(*varying), -1)
    is_grid = math.prod(map(len, lists)) * len(lists) == indices.size
    is_grid = is_grid and np.array_equal(np.stack(np.meshgrid(*lists, indexing="ij"), -1).ravel(), indices.ravel())
    require(is_grid and not node.attribute("batch_dims", 0), "its indices must make a grid, with no batch_dims")
    for axis, places in enumerate(lists):
        x = _indexed(net, x, axis, np.arange(x.dims[axis])[places])
    rest = x.dims[len(lists) :]
    return _reshaped(net, x, (*indices.shape[:-1], *rest)).expanded((*given.shape[:-1], *rest))


def _padded(net: Builder, x: View, axis: int, before: int, after: int, mode: str = "constant") -> View:
    size = len(counting(before + x.dims[axis] + after))
    kept = np.arange(x.dims[axis], dtype=np.float64)[max(-before, 0) : x.dims[axis] + min(after, 0)]
    options = {"mode": mode} | ({"constant_values": np.nan} if mode == "constant" else {})
    places = np.pad(kept, (max(before, 0), max(after, 0)), **options)  # type: ignore[call-overload]
    require(len(places) == size, "it must not cut off more than its input has")
    return _indexed(net, x, axis, places) if before or after else x


def pad(node: Node, net: Builder) -> View:
    x, pads, mode = node.view(), node.argument(1, "pads"), node.attribute("mode", "constant")
    value = np.float32(np.asarray(node.argument(2, "value", 0)).item())
    require(mode in ("constant", "edge", "reflect", "wrap"), f"the mode {mode} is not supported")
    axes = counted_from_start(node.argument(3, "axes", range(len(x.dims))), len(x.dims))
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        x = _padded(net, x, axis, before, after, mode)
        if value and mode == "constant" and max(before, after) > 0:
            at = np.arange(x.dims[axis]).reshape(-1, *[1] * (len(x.dims) - axis - 1))
            x = combined(net, x, np.where((at < before) | (at >= len(at) - after), value, 0), "add")
    return x


def resize(node: Node, net: Builder) -> View:
    x, early = node.view(), node.opset < 11
    require(node.attribute("mode", "nearest") == "nearest", "only the mode nearest is supported")
    require(node.attribute("keep_aspect_ratio_policy", "stretch") == "stretch", "only stretching is supported")
    node.ignore("antialias", "cubic_coeff_a", "exclude_outside", "extrapolation_value")  # concern other modes
    coordinates = node.attribute("coordinate_transformation_mode", "asymmetric" if early else "half_pixel")
    require(coordinates in COORDINATES, f"the coordinate mode {coordinates} is not supported")
    rounding = node.attribute("nearest_mode", "round_prefer_floor")
    axes = counted_from_start(node.attribute("axes", range(len(x.dims))), len(x.dims))
    sizes = node.argument(3, "sizes")
    for axis, given in zip(axes, sizes or node.argument(1 if early else 2, "scales"), strict=True):
        old = x.dims[axis]
        scale = np.float32(given / old if sizes else given)  # float32 throughout, as ONNX Runtime has it
        new = given if sizes else int(old * scale)
        if scale != 1:
            places = COORDINATES[coordinates](counting(new).astype(np.float32), scale, old, new)
            rounded = ROUNDINGS[("floor" if scale > 1 else "ceil") if early else rounding](places)
            x = _indexed(net, x, axis, rounded.clip(0, old - 1))
    return x


def concat(node: Node, net: Builder) -> Value:
    parts = [net.applied(x) if isinstance(x, View) else x for x in node.inputs]
    views = [x for x in parts if isinstance(x, View)]
    axis = range(len(views[0].dims))[node.attribute("axis")]
    shapes = [dims_of(x) for x in parts]
    require(len({(*dims[:axis], 0, *dims[axis + 1 :]) for dims in shapes}) == 1, "its inputs' other axes must agree")
    length = sum(dims[axis] for dims in shapes)
    along_channels = any(among(x.axes[axis], x.natural.channels) for x in views) or not any(
        x.axes[axis] or x.natural.channels for x in views
    )
    if along_channels and len(views) == len(parts):
        return _joined_channels(net, views, axis, length)
    # Otherwise it is the sum of its parts, each padded with zeros to the full length.
    ends = zip(parts, accumulate(dims[axis] for dims in shapes), strict=True)
    padded = [_padded(net, x, axis, end - x.dims[axis], length - end) for x, end in ends if isinstance(x, View)]
    total = reduce(lambda x, y: combined(net, x, y, "add"), padded)
    if len(views) == len(parts):
        return total
    constants = [np.zeros(x.dims, np.float32) if isinstance(x, View) else x for x in parts]
    return combined(net, total, np.concatenate(constants, axis), "add")


def _joined_channels(net: Builder, parts: list[View], axis: int, length: int) -> View:
    first, joined = parts[0], Factor(counting(length))
    before, after = list(chain(*first.axes[:axis])), list(chain(*first.axes[axis + 1 :]))
    channels, rows, columns = (without(factors, first.axes[axis]) for factors in first.natural)
    layout, order, sources = Layout([joined, *channels], rows, columns), [*before, joined, *after], []
    for x in parts:
        aligned = x.reshaped((*map(len, before), x.dims[axis], *map(len, after)))
        sources.append(net.place(aligned, layout.moved(order, aligned.axes)))
    tensor = net.layer(sources, copying(layout.shape), layout.shape).tensor
    return View.of(tensor, layout, order, (*first.dims[:axis], length, *first.dims[axis + 1 :]))


OPERATORS: dict[str, Operator] = {
    **dict.fromkeys(["Flatten", "Reshape", "Squeeze", "Unsqueeze"], reshape),
    **dict.fromkeys(["Resize", "Upsample"], resize),
    "Concat": concat,
    "DepthToSpace": depth_to_space,
    "Expand": expand,
    "Gather": gather,
    "GatherND": gather_nd,
    "Pad": pad,
    "Slice": slice_,
    "Split": split,
    "Transpose": transpose,
}
