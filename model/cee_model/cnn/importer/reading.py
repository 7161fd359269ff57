"""Reads an ONNX file, and works out the nodes whose inputs are all constants."""

import math
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.external_data_helper import ExternalDataInfo, uses_external_data
from onnx.reference import ReferenceEvaluator

from cee_model.cnn.importer.nodes import DEFAULT_DOMAINS, Array, Node
from cee_model.cnn.importer.views import Dims, require
from cee_model.errors import InputError

OLDEST_OPSET = 9
MAX_COMPUTED = 1 << 28  # values in a constant that is worked out during import
BROADCASTING = {"Add", "And", "Div", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max", "Min", "Mod"}
BROADCASTING |= {"Mul", "Or", "Pow", "Sub", "Where"}
FOLDED = BROADCASTING | {"Cast", "CastLike", "Ceil", "Clip", "Concat", "Constant", "ConstantOfShape", "Expand"}
FOLDED |= {"Flatten", "Floor", "Gather", "Identity", "Neg", "Not", "Range", "Reciprocal", "ReduceProd", "Reshape"}
FOLDED |= {"Slice", "Split", "Sqrt", "Squeeze", "Transpose", "Trilu", "Unsqueeze"}


class File:
    def __init__(self, path: Path) -> None:
        try:
            self.model = onnx.load(path, format="protobuf", load_external_data=False)
            onnx.checker.check_model(path)  # also sees that external data lies in the file's folder
        except OSError as error:
            raise InputError(error.strerror or str(error)) from error
        except Exception as error:  # protobuf and the checker share no narrower class
            raise InputError(f"not a complete, valid ONNX model: {' '.join(str(error).split())}") from error
        self.folder, self.graph = path.parent, self.model.graph
        versions = (entry.version for entry in self.model.opset_import if entry.domain in DEFAULT_DOMAINS)
        self.opset = max(versions, default=0)
        require(self.opset >= OLDEST_OPSET, f"the opset must be {OLDEST_OPSET} or later, not {self.opset}")
        self.constants = self.initializers(self.graph)
        self.inputs = [entry for entry in self.graph.input if entry.name not in self.constants]

    def initializers(self, graph: onnx.GraphProto) -> dict[str, Array]:
        return {tensor.name: self._array(tensor) for tensor in graph.initializer}

    def folded(self, node: Node) -> list[Array]:
        if node.operator == "Constant" and "value" in node.unread:
            return [self._array(node.attribute("value"))]
        size = _computed_values(node)
        require(size <= MAX_COMPUTED, f"it makes a constant of {size:,} values, and the limit is {MAX_COMPUTED:,}")
        feeds = {name: value for name, value in zip(node.proto.input, node.inputs, strict=True) if name}
        inputs, outputs = ([*map(helper.make_empty_tensor_value_info, names)] for names in (feeds, node.proto.output))
        graph = helper.make_graph([node.proto], "", inputs, outputs)
        graph.node[0].domain = ""
        return [np.asarray(result) for result in ReferenceEvaluator(graph, opsets={"": self.opset}).run(None, feeds)]

    def _array(self, tensor: onnx.TensorProto) -> Array:
        try:
            if not uses_external_data(tensor) or tensor.data_type != onnx.TensorProto.FLOAT:
                return numpy_helper.to_array(tensor, str(self.folder))
            # Read straight into the array: ONNX's reader would copy a large network's weights three times.
            place, size = ExternalDataInfo(tensor), math.prod(tensor.dims)
            path = self.folder / place.location
            if place.length not in (None, 4 * size) or not 0 <= 4 * size <= path.stat().st_size - (place.offset or 0):
                raise ValueError(f"{place.location} does not hold its {size:,} values")
            return np.fromfile(path, "<f4", size, offset=place.offset or 0).reshape(tensor.dims)
        except (ValueError, TypeError, KeyError, OSError, onnx.checker.ValidationError) as error:
            raise InputError(f"the data of {tensor.name} is damaged: {error}") from error


def declared(entry: onnx.ValueInfoProto) -> Dims:
    """With 0 for an axis of no fixed size."""
    return tuple(max(dim.dim_value, 0) for dim in entry.type.tensor_type.shape.dim)


def _computed_values(node: Node) -> int:
    """The size of a folded node's result, if that can be far larger than its inputs."""
    shapes = [np.shape(value) for value in node.inputs]
    match node.operator:
        case "ConstantOfShape":
            return math.prod(map(int, node.inputs[0]))
        case "Expand":
            return math.prod(np.broadcast_shapes(shapes[0], tuple(node.inputs[1])))
        case "Concat":
            return sum(map(math.prod, shapes))
        case "Gather":
            axis = node.attribute("axis", 0)
            return math.prod(shapes[0] + shapes[1]) // max(shapes[0][axis], 1)
        case "Range":
            start, end, step = (value.item() for value in node.inputs)
            return int((end - start) / step)
    return math.prod(np.broadcast_shapes(*shapes)) if node.operator in BROADCASTING else 0
