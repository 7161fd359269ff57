"""What a layer asks of the finisher: the fields of its SETUPs, and its channels' constants."""

from cee_host.cnn.descriptor import Fields
from cee_host.cnn.parameters import Constants
from cee_model.arithmetic import DATA_MIN
from cee_model.cnn.graph import LayerNorm, Pool, Product, Softmax
from cee_model.cnn.network import GUARD, Layer

# A row's values are raised by this bias, so that none is negative. Its centre has the bias too, and takes it off again.
_RAISED = -DATA_MIN
_UNSCALED: Fields = {"reduces": 1, "factor": "one", "low": 2 * DATA_MIN, "high": 2 * _RAISED - 1}


def mode(layer: Layer) -> Fields:
    """Of the passes that write its output."""
    fields: Fields = {"low": layer.low, "high": layer.high}
    match layer.core:
        case Softmax(log=log):
            return {**fields, "centred": 1, "addend": "row", "align": GUARD, "activation": "none" if log else "table"}
        case LayerNorm():
            return {**fields, "centred": 1, "factor": "row", "activation": "lines"}
    if layer.operand:
        adds = layer.operand.use == "add"
        fields = {**fields, "addend": "operand", "align": layer.align} if adds else {**fields, "factor": "operand"}
    return {
        **fields,
        "largest": isinstance(layer.core, Pool) and layer.core.kind == "max",
        "calibrated": isinstance(layer.core, Product),
        "activation": "leaky" if layer.lines else "table" if layer.table else "none",
    }


def reductions(layer: Layer, channels: int) -> list[Fields]:
    """Of the passes that a Softmax or a LayerNorm makes over its rows first."""
    if isinstance(layer.core, Softmax):
        powers: Fields = {"reduces": 1, "centred": 1, "low": layer.low, "high": layer.high, "activation": "table"}
        return [{**_UNSCALED, "reduction": "max"}, {**powers, "reduction": "log", "row_constant": layer.row_constant}]
    return [
        {**_UNSCALED, "reduction": "mean", "row_start": channels // 2, "row_constant": channels},
        {**_UNSCALED, "reduction": "root", "row_start": layer.row_constant, "centred": 1, "activation": "square"},
    ]


def constants(layer: Layer, phase: int, channels: slice) -> Constants:
    bias = layer.bias + _RAISED if isinstance(layer.core, Softmax | LayerNorm) else layer.bias
    found = {
        name: values.expand(layer.shape[0] * layer.phases)[phase :: layer.phases]
        for name, values in (("bias", bias), ("scale", layer.scale), ("shift", layer.shift))
    }
    if layer.lines:
        found |= {"base": layer.lines.base, "slope": layer.lines.slope}
    return {name: values[channels].long().numpy() for name, values in found.items()}
