"""Read an ONNX file and walk its graph. Constants, shape arithmetic and branches on them are settled here."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from torch import Tensor

from cee_model.errors import InputError

OLDEST_OPSET = 9
ANY_BATCH = 10007  # stands for a dynamic batch: a prime, so that no reshape fits it by luck
MAX_AXIS = 1 << 20  # above anything that the engine runs
MAX_VALUES = 1 << 31  # in one image's tensor: as int16 they would fill the engine's memory
MAX_COMPUTED = 1 << 28  # values in a constant that is worked out during import
FOLDED = {"Add", "Cast", "CastLike", "Concat", "Constant", "ConstantOfShape", "Div", "Equal", "Expand", "Gather"}
FOLDED |= {"Identity", "Mod", "Mul", "Neg", "Reshape", "Slice", "Sqrt", "Squeeze", "Sub", "Transpose", "Unsqueeze"}

Dims = tuple[int, ...]  # an ONNX shape, with the batch


@dataclass(frozen=True)
class Value:
    """Anything that depends on the network's input. The rest are NumPy arrays."""

    dims: Dims


class Node:
    def __init__(self, proto: onnx.NodeProto, inputs: list[Any], declared: Dims = ()) -> None:
        """`declared` is the shape that the file gives its result, if any, with 0 for an axis of no fixed size."""
        self.proto, self.inputs, self.declared = proto, inputs, declared
        self.operator = f"{proto.domain}.{proto.op_type}" if proto.domain else proto.op_type
        self.name = proto.name or next(iter(proto.output), "")
        self.unread = {attribute.name: attribute for attribute in proto.attribute}

    def refusal(self, rule: str) -> InputError:
        return InputError(f"node {self.name} ({self.operator}): {rule}")

    def require(self, holds: object, rule: str) -> None:
        if not holds:
            raise self.refusal(rule)

    def attribute(self, name: str, default: Any = None) -> Any:
        if name not in self.unread:
            return default
        value = helper.get_attribute_value(self.unread.pop(name))
        return value.decode() if isinstance(value, bytes) else value

    def constant(self, position: int) -> Any:
        """An input that must be known beforehand, or None if it is left out."""
        value = self.inputs[position] if position < len(self.inputs) else None
        if isinstance(value, Value):
            raise self.refusal(f"{self.proto.input[position]} must be a constant")
        return value

    def argument(self, position: int, name: str, default: Any = None) -> Any:
        """A setting that is an input in newer opsets, and an attribute in older ones."""
        value = self.constant(position)
        return self.attribute(name, default) if value is None else value.tolist()

    def weights(self, position: int) -> Tensor:
        value, name = self.constant(position), self.proto.input[position]
        self.require(value.dtype == np.float32, f"{name} must be float32, not {value.dtype}")
        self.require(value.size and np.isfinite(value).all(), f"{name} must be finite and not empty")
        return torch.tensor(value)


class Graph:
    def __init__(self, path: Path) -> None:
        model = _read(path)
        self.proto = model.graph
        self.opset = max((entry.version for entry in model.opset_import if not entry.domain), default=0)
        if self.opset < OLDEST_OPSET:
            raise InputError(f"the opset must be {OLDEST_OPSET} or later, not {self.opset}")
        self.values: dict[str, Any] = {"": None}
        self.unused: dict[str, Node] = {}
        self._add_initializers(self.proto)
        self.input = _only("input", (entry for entry in self.proto.input if entry.name not in self.values))
        self.output = _only("output", self.proto.output)

    @property
    def input_dims(self) -> Dims:
        dims = _declared(self.input)
        if not 2 <= len(dims) <= 4 or min(dims[1:]) < 1:
            raise InputError(f"input {self.input.name} must have 2 to 4 axes, all of fixed size but the batch")
        if max(dims[1:]) > MAX_AXIS or math.prod(dims[1:]) > MAX_VALUES:
            raise InputError(
                f"input {self.input.name} is too large at {list(dims[1:])}: "
                f"the limits are {MAX_VALUES:,} values in all, and {MAX_AXIS:,} along one axis"
            )
        return (dims[0] if dims[0] > 0 else ANY_BATCH, *dims[1:])

    def evaluate(self, start: Value, apply: Callable[[Node], Value]) -> Any:
        """The graph's output. `apply` gives the result of each node that depends on the input."""
        self.values[self.input.name] = start
        output = self._walk(self.proto, apply)
        for node in self.unused.values():
            raise node.refusal("its result is never used")
        return output

    def _add_initializers(self, graph: onnx.GraphProto) -> None:
        for tensor in graph.initializer:
            try:
                self.values[tensor.name] = numpy_helper.to_array(tensor)
            except (ValueError, TypeError, KeyError) as error:
                raise InputError(f"the data of {tensor.name} is damaged: {error}") from error

    def _walk(self, graph: onnx.GraphProto, apply: Callable[[Node], Value]) -> Any:
        declared = {entry.name: _declared(entry) for entry in (*graph.value_info, *graph.output)}
        for proto in graph.node:
            inputs = [self._fetch(name, uses=proto.op_type != "Shape") for name in proto.input]
            node = Node(proto, inputs, declared.get(next(iter(proto.output), ""), ()))
            try:
                result = self._result(node, apply)
            except (ValueError, TypeError, LookupError, ArithmeticError, RuntimeError, MemoryError) as error:
                raise node.refusal(f"its inputs and attributes do not fit together: {error}") from error
            self.values[proto.output[0]] = result
            if isinstance(result, Value):
                _check_declared(node, result.dims)
                self.unused[proto.output[0]] = node
        return self._fetch(graph.output[0].name, uses=True)

    def _fetch(self, name: str, uses: bool) -> Any:
        if name not in self.values:
            for proto in self.proto.node:
                Node(proto, []).require(name not in proto.output, f"only its first output is supported, not {name}")
            raise InputError(f"{name} is neither a dense constant nor a node's first output")
        if uses:
            self.unused.pop(name, None)
        return self.values[name]

    def _result(self, node: Node, apply: Callable[[Node], Value]) -> Any:
        if node.operator in FOLDED and not any(isinstance(value, Value) for value in node.inputs):
            return self._folded(node)
        if node.operator == "Shape":
            dims = node.inputs[0].dims if isinstance(node.inputs[0], Value) else node.inputs[0].shape
            return np.array(dims[node.attribute("start") : node.attribute("end")], np.int64)
        if node.operator == "If":
            branch = node.attribute("then_branch" if node.constant(0).item() else "else_branch")
            self._add_initializers(branch)
            return self._walk(branch, apply)
        result = apply(node)
        node.require(not node.unread, f"the attribute {', '.join(node.unread)} is not supported")
        return result

    def _folded(self, node: Node) -> Any:
        values = _computed_values(node)
        node.require(
            values <= MAX_COMPUTED, f"it makes a constant of {values:,} values, and the limit is {MAX_COMPUTED:,}"
        )
        feeds = dict(zip(node.proto.input, node.inputs, strict=True))
        inputs = [helper.make_empty_tensor_value_info(name) for name in feeds]
        outputs = [helper.make_empty_tensor_value_info(node.proto.output[0])]
        evaluator = ReferenceEvaluator(helper.make_graph([node.proto], "", inputs, outputs), opsets={"": self.opset})
        (result,) = evaluator.run(None, feeds)
        return np.asarray(result)


def _declared(entry: onnx.ValueInfoProto) -> Dims:
    return tuple(max(dim.dim_value, 0) for dim in entry.type.tensor_type.shape.dim)


def _check_declared(node: Node, dims: Dims) -> None:
    """A difference means that the file's writer read some operator otherwise than we do."""
    # A file whose batch was made dynamic afterwards often still declares the old batch inside.
    agree = all(theirs in (0, ours) or ours == ANY_BATCH for theirs, ours in zip(node.declared, dims, strict=False))
    theirs, ours = (
        ", ".join("?" if size in (0, ANY_BATCH) else str(size) for size in x) for x in (node.declared, dims)
    )
    node.require(
        agree and len(node.declared) in (0, len(dims)),
        f"the file declares its result's shape as [{theirs}], but its inputs and attributes give [{ours}]",
    )


def _computed_values(node: Node) -> int:
    """The size of a folded node's result, if that can be far larger than its inputs."""
    shapes = [np.shape(value) for value in node.inputs]
    match node.operator:
        case "ConstantOfShape":
            return math.prod(map(int, node.inputs[0]))
        case "Expand":
            return math.prod(np.broadcast_shapes(shapes[0], tuple(node.inputs[1])))
        case "Add" | "Div" | "Equal" | "Mod" | "Mul" | "Sub":
            return math.prod(np.broadcast_shapes(*shapes))
        case "Concat":
            return sum(map(math.prod, shapes))
    return 0


def _read(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf")
        onnx.checker.check_model(path)  # by path, which has no limit of 2 GB
    except OSError as error:
        raise InputError(error.strerror or str(error)) from error
    except Exception as error:  # protobuf, the checker and the reader of external data share no narrower class
        raise InputError(f"not a complete, valid ONNX model: {' '.join(str(error).split())}") from error
    return model


def _only(kind: str, entries: Iterable[onnx.ValueInfoProto]) -> onnx.ValueInfoProto:
    found = list(entries)
    if len(found) != 1:
        raise InputError(f"the network must have one {kind}, and has {[entry.name for entry in found]}")
    if found[0].type.tensor_type.elem_type != onnx.TensorProto.FLOAT:
        raise InputError(f"{kind} {found[0].name} must be a float32 tensor")
    return found[0]
