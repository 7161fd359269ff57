"""Operators that work on each value alone. Those of one tensor add to its view's formula, and make no layer yet."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any, Literal

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from cee_model.cnn.floating import Clip, Curve, Slopes
from cee_model.cnn.graph import Operand
from cee_model.cnn.importer.builder import Builder, Source
from cee_model.cnn.importer.formulas import Formula
from cee_model.cnn.importer.nodes import Array, Node, Operator, Value, dims_of
from cee_model.cnn.importer.views import BATCH_RULE, Factor, Layout, View, counting, listed, require, without

Use = Literal["add", "multiply"]
MASKING = -1e4  # an attention mask has zeros and values below this; as a bias it would decide the scores' format
# Each has its function, and the defaults of the attributes that the function takes after x.
CURVES: dict[str, tuple[Callable[..., Tensor], dict[str, Any]]] = {
    "Abs": (torch.abs, {}),
    "Celu": (functional.celu, {"alpha": 1.0}),
    "Elu": (functional.elu, {"alpha": 1.0}),
    "Erf": (torch.erf, {}),
    "Exp": (torch.exp, {}),
    "Gelu": (lambda x, approximate: functional.gelu(x, approximate=approximate), {"approximate": "none"}),
    "HardSwish": (functional.hardswish, {}),
    "LeakyRelu": (functional.leaky_relu, {"alpha": 0.01}),
    "Log": (torch.log, {}),
    "Mish": (functional.mish, {}),
    "Reciprocal": (torch.reciprocal, {}),
    "Selu": (lambda x, alpha, gamma: gamma * functional.elu(x, alpha), {"alpha": 1.6732632, "gamma": 1.050701}),
    "Sigmoid": (torch.sigmoid, {}),
    "Sign": (torch.sign, {}),
    "Softplus": (functional.softplus, {}),
    "Softsign": (functional.softsign, {}),
    "Sqrt": (torch.sqrt, {}),
    "Swish": (lambda x, alpha: x * torch.sigmoid(alpha * x), {"alpha": 1.0}),
    "Tanh": (torch.tanh, {}),
}
OF_TWO: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "Add": torch.add,
    "Div": torch.div,
    "Max": torch.maximum,
    "Min": torch.minimum,
    "Mul": torch.mul,
    "Pow": torch.pow,
    "Sub": torch.sub,
}


def then(x: View, formula: Formula) -> View:
    return replace(x, formula=x.formula.then(formula))


def curved(x: View, function: Callable[[Tensor], Tensor]) -> View:
    return then(x, Formula(activation=Curve(function)))


def powered(x: View, exponent: float) -> View:
    """A bias that keeps the base clear of zero goes inside the curve, so that no segment of a table spans the pole."""
    base = x.formula
    return replace(x, formula=Formula(activation=Curve(lambda z: base(z) ** exponent)))


def combined(net: Builder, x: Value, y: Value, use: Use) -> View:
    """The sum or the product of two values, of which one may be a constant."""
    dims = np.broadcast_shapes(dims_of(x), dims_of(y))
    if not isinstance(x, View) or (isinstance(y, View) and x.dims != dims):
        x, y = y, x
    assert isinstance(x, View)
    if not isinstance(y, View):
        y = np.maximum(y, np.finfo(np.float32).min) if use == "add" else y  # a mask may have -inf
        require(np.isfinite(y).all(), "its constant must be finite")
        if (number := _number(y)) is not None:
            return then(x.expanded(dims), Formula(bias=number) if use == "add" else Formula(gain=number))
    x = net.applied(x).expanded(dims)
    if isinstance(y, View):
        return _stepped(net, x, operand=Operand(_operand(net, net.applied(y), x), use))
    values = _laid_out(y, x)
    if values.shape[1:] == (1, 1) and not (use == "add" and values.min() <= MASKING < values.max() == 0):
        return _stepped(net, x, **{"bias" if use == "add" else "gain": values.flatten()})
    return _stepped(net, x, operand=Operand(net.constant(values), use))


def _stepped(net: Builder, x: View, **fields: Any) -> View:
    return View.of(net.copy(net.place(x, x.natural), **fields).tensor, x.natural, x.parts, x.dims)


def _number(values: Array) -> float | None:
    return float(values.flat[0]) if (values == values.flat[0]).all() else None


def without_repeats(values: Array) -> Array:
    """Cut to size 1 along each axis that it does not vary along."""
    for axis in range(values.ndim):
        first = values.take([0], axis)
        values = first if (values == first).all() else values
    return values


def _repeats(factors: list[Factor]) -> bool:
    return not any(factor.offsets.any() for factor in factors)


def _operand(net: Builder, y: View, x: View) -> str:
    """`y` as a tensor in the layout of `x`, without the rows or columns that the engine can repeat."""
    y, layout = y.beside(x, x.natural)
    dropped = [factor for axis in layout[1:] if _repeats(axis) for factor in axis]
    kept = without(y.parts, dropped)
    layout = Layout(*(without(axis, dropped) for axis in layout))
    source: Source = net.place(replace(y, dims=tuple(map(len, kept)), factors=kept), layout)
    return net.copy(source).tensor if dropped and source.shape != net.shapes[source.tensor] else source.tensor


def _laid_out(values: Array, x: View) -> Tensor:
    """A constant in the layout of `x`, with one row or column where they are all alike."""
    values = without_repeats(values)
    order = [Factor(counting(size)) for size in values.shape]
    view, layout = View.of("", Layout([], [], order), order, values.shape).beside(x, x.natural)
    require(_repeats(without(view.parts, layout.factors)), f"its constant differs from image to image; {BATCH_RULE}")
    rows, columns = ([] if _repeats(axis) else axis for axis in layout[1:])
    places = sum(np.ix_(*(listed(axis).astype(int) for axis in (layout.channels, rows, columns))))
    return torch.from_numpy(values.ravel()[places]).float()


def _pair(net: Builder, operator: str, x: Value, y: Value) -> Value:
    function = OF_TWO[operator]
    if not isinstance(x, View) and not isinstance(y, View):
        return function(torch.tensor(x), torch.tensor(y)).numpy()
    if isinstance(x, View) and isinstance(y, View) and x.shows_same_as(y):
        first, second = x.formula, y.formula
        return replace(x, formula=Formula(activation=Curve(lambda z: function(first(z), second(z)))))
    if operator == "Sub":
        operator, y = "Add", then(y, Formula(gain=-1)) if isinstance(y, View) else -y
    if operator == "Div":
        operator, y = "Mul", curved(y, torch.reciprocal) if isinstance(y, View) else 1 / y
    if operator in ("Add", "Mul"):
        return combined(net, x, y, "add" if operator == "Add" else "multiply")
    view, other = (x, y) if isinstance(x, View) else (y, x)
    number = None if isinstance(other, View) else _number(other)
    require(number is not None, "one of its inputs must be a single number, or both must come from one tensor")
    assert isinstance(view, View) and not isinstance(other, View) and number is not None
    view = view.expanded(np.broadcast_shapes(view.dims, other.shape))
    if operator == "Pow":
        return powered(view, number) if isinstance(x, View) else curved(view, lambda z: number**z)
    return then(view, Formula(activation=Clip(number) if operator == "Max" else Clip(-math.inf, number)))


def arithmetic(node: Node, net: Builder) -> Value:
    operator = "Add" if node.operator in ("Sum", "Mean") else node.operator
    result = reduce(lambda x, y: _pair(net, operator, x, y), node.inputs)
    return then(result, Formula(gain=1 / len(node.inputs)) if node.operator == "Mean" else Formula())


def curve(node: Node, net: Builder) -> View:
    function, defaults = CURVES[node.operator]
    settings = [node.attribute(name, default) for name, default in defaults.items()]
    function(torch.ones(1), *settings)  # a bad setting is refused now
    return curved(node.view(), lambda x: function(x, *settings))


def clip(node: Node, net: Builder) -> View:
    low, high = (np.asarray(x).item() for x in (node.argument(1, "min", -math.inf), node.argument(2, "max", math.inf)))
    require(low < math.inf and high > -math.inf, "its bounds must be numbers")
    return then(node.view(), Formula(activation=Clip(min(low, high), high)))


def hard_sigmoid(node: Node, net: Builder) -> View:
    return then(node.view(), Formula(node.attribute("alpha", 0.2), node.attribute("beta", 0.5), Clip(0, 1)))


def prelu(node: Node, net: Builder) -> View:
    x = net.applied(node.view())
    slopes = _laid_out(node.weights(1).numpy(), x)
    require(slopes.shape[1:] == (1, 1), "it must have one slope, or one for each channel")
    return _stepped(net, x, activation=Slopes(slopes.flatten()))


def batch_norm(node: Node, net: Builder) -> View:
    x, (scale, bias, mean, variance) = node.view(), (node.weights(position) for position in (1, 2, 3, 4))
    training = node.attribute("training_mode", 0) or any(node.proto.output[1:])
    require(not training, "training mode is not supported: export the network after eval()")
    node.ignore("momentum")
    shapes = {scale.shape, bias.shape, mean.shape, variance.shape}
    require(shapes == {x.dims[1:2]}, "it must have one value of each kind for each channel")
    gain = scale / (variance + node.attribute("epsilon", 1e-5)).sqrt()
    require(gain.isfinite().all(), "variance + epsilon must be positive")
    dims = (-1,) + (1,) * (len(x.dims) - 2)
    x = combined(net, x, gain.view(dims).numpy(), "multiply")
    return combined(net, x, (bias - mean * gain).view(dims).numpy(), "add")


def quantization(node: Node, net: Builder) -> Value:
    """A tensor keeps the range that QuantizeLinear clamps it to, but not its rounding: the engine's steps are finer."""
    x, scale, zero, axis = node.inputs[0], node.weights(1).numpy(), node.constant(2), node.attribute("axis", 1)
    node.ignore("saturate")  # concerns only 8-bit floats
    require(not node.attribute("block_size", 0), "scales for blocks are not supported")
    require(scale.min() > 0, "its scale must be positive")
    kind = onnx.helper.tensor_dtype_to_np_dtype(node.attribute("output_dtype", 0) or onnx.TensorProto.UINT8)
    zero = np.zeros((), kind) if zero is None else zero
    require(zero.dtype.kind in "iu", f"it must use integers of 8 bits or more, not {zero.dtype}")
    limits, encodes = np.iinfo(zero.dtype), node.operator == "QuantizeLinear"
    if isinstance(x, View):
        require(scale.size == zero.size == 1, "only weights may have a scale for each channel")
        step, level = scale.item(), zero.item()
        return then(
            x, Formula(1 / step, level, Clip(limits.min, limits.max)) if encodes else Formula(step, -level * step)
        )
    dims = (-1,) + (1,) * (x.ndim - 1 - range(x.ndim)[axis]) if scale.size > 1 else ()
    scale, levels = scale.reshape(dims), zero.reshape(dims if zero.size > 1 else ()).astype(np.float32)
    if encodes:
        return np.asarray(np.clip(np.rint(x / scale) + levels, limits.min, limits.max).astype(zero.dtype))
    return np.asarray((x.astype(np.float32) - levels) * scale)


def unchanged(node: Node, net: Builder) -> View:
    if node.operator == "Dropout":
        require(not node.argument(2, "training_mode"), "training mode is not supported: export after eval()")
    like = node.constant(1) if node.operator == "CastLike" else np.float32(0)
    is_float = node.attribute("to", onnx.TensorProto.FLOAT) == onnx.TensorProto.FLOAT and like.dtype == np.float32
    require(is_float, "tensors must stay float32")
    node.ignore("ratio", "seed", "saturate")
    return node.view()


def where(node: Node, net: Builder) -> Value:
    """PyTorch also guards attention with Where(IsNaN(x), 0, x), and the engine has no NaN."""
    condition, sides = node.constant(0), node.inputs[1:]
    dims = np.broadcast_shapes(*map(dims_of, node.inputs))
    parts = [
        combined(net, side, used.astype(np.float32), "multiply") if isinstance(side, View) else np.where(used, side, 0)
        for side, used in zip(sides, (condition, ~condition), strict=True)
        if used.any()
    ]
    result = combined(net, parts[0], parts[1], "add") if len(parts) > 1 else parts[0]
    return result.expanded(dims) if isinstance(result, View) else np.broadcast_to(result, dims)


OPERATORS: dict[str, Operator] = {
    **dict.fromkeys(CURVES, curve),
    **dict.fromkeys([*OF_TWO, "Mean", "Sum"], arithmetic),
    **dict.fromkeys(["Cast", "CastLike", "Dropout", "Identity"], unchanged),
    **dict.fromkeys(["DequantizeLinear", "QuantizeLinear"], quantization),
    "BatchNormalization": batch_norm,
    "Clip": clip,
    "HardSigmoid": hard_sigmoid,
    "IsNaN": lambda node, net: np.broadcast_to(False, node.view().dims),
    "Neg": lambda node, net: then(node.view(), Formula(gain=-1)),
    "PRelu": prelu,
    "Relu": lambda node, net: then(node.view(), Formula(activation=Clip())),
    "Where": where,
}
