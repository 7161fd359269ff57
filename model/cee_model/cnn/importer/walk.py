"""Walks an ONNX graph and gives each node to its operator. It goes on after a refusal, to find all the others."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import onnx

from cee_model.cnn.importer import convolution, elementwise, matrices, movement, pooling
from cee_model.cnn.importer.builder import Builder
from cee_model.cnn.importer.nodes import Node, dims_of
from cee_model.cnn.importer.reading import FOLDED, File, declared
from cee_model.cnn.importer.views import Dims, View, require
from cee_model.errors import InputError

OPERATORS = convolution.OPERATORS | elementwise.OPERATORS | matrices.OPERATORS | movement.OPERATORS | pooling.OPERATORS
ANY_BATCH = 211  # stands for a dynamic batch: a prime, so that no reshape fits it by luck
UNKNOWN = object()  # the result of a refused node, if not even its shape is known
MISFITS = (ValueError, TypeError, LookupError, ArithmeticError, RuntimeError, MemoryError, AttributeError)


class Walk:
    def __init__(self, file: File, net: Builder, inputs: dict[str, View]) -> None:
        self.file, self.net = file, net
        self.values: dict[str, Any] = {"": None, **file.constants, **inputs}
        self.refusals: dict[tuple[str, str], list[str]] = {}  # the nodes that break each operator's rule
        self._writers: dict[str, Node] = {}
        with np.errstate(all="ignore"):
            self.outputs = self._walk(file.graph)

    def complaints(self) -> list[str]:
        return [
            f"node {first} ({operator}): {rule}" + (f" (and {len(others)} more like it)" if others else "")
            for (operator, rule), (first, *others) in self.refusals.items()
        ]

    def _walk(self, graph: onnx.GraphProto) -> list[Any]:
        shapes = {entry.name: declared(entry) for entry in (*graph.value_info, *graph.output)}
        readers = Counter(name for proto in graph.node if proto.op_type != "Shape" for name in proto.input)
        readers.update(entry.name for entry in graph.output)
        for proto in graph.node:
            inputs = [self._fetch(name) for name in proto.input]
            node = Node(proto, inputs, self.file.opset, shapes.get(next(iter(proto.output), ""), ()))
            self._writers |= dict.fromkeys(proto.output, node)
            try:
                results = dict(zip(proto.output, self._results(node), strict=False))
                for name, value in results.items():
                    if isinstance(value, View):
                        _check_declared(shapes.get(name, ()), value.dims)
                        # A formula that several nodes read is worked out once.
                        results[name] = self.net.applied(value) if readers[name] > 1 else value
            except InputError as error:
                results = self._refuse(node, str(error))
            except MISFITS as error:
                results = self._refuse(node, f"its inputs and attributes do not fit together: {error}")
            self.values |= results | {"": None}
        return [self._fetch(entry.name) for entry in graph.output]

    def _fetch(self, name: str) -> Any:
        if name not in self.values:
            require(name in self._writers, f"{name} is neither a dense constant nor a node's output")
            self.values |= self._refuse(self._writers[name], f"only its first output is supported, not {name}")
        return self.values[name]

    def _results(self, node: Node) -> list[Any]:
        if node.operator == "CastLike" and isinstance(node.inputs[1], View):
            node.inputs[1] = np.zeros(1, np.float32)  # only its type counts
        known = not any(isinstance(value, View) for value in node.inputs)
        supported = node.operator in (*OPERATORS, "If", "Shape") or (known and node.operator in FOLDED)
        require(supported, "the operator is not supported")
        if any(value is UNKNOWN for value in node.inputs):
            return [UNKNOWN] * len(node.proto.output)
        if known and node.operator in FOLDED:
            return self.file.folded(node)
        if node.operator == "Shape":
            dims = dims_of(node.inputs[0])
            return [np.array(dims[node.attribute("start") : node.attribute("end")], np.int64)]
        if node.operator == "If":
            branch = node.attribute("then_branch" if node.constant(0).item() else "else_branch")
            self.values |= self.file.initializers(branch)
            return self._walk(branch)
        self.net.label = node.label
        results = OPERATORS[node.operator](node, self.net)
        require(not node.unread, f"the attribute {', '.join(node.unread)} is not supported")
        return results if isinstance(results, list) else [results]

    def _refuse(self, node: Node, rule: str) -> dict[str, Any]:
        self.refusals.setdefault((node.operator, rule), []).append(node.name)
        return {name: self._stand_in(node, name) for name in node.proto.output}

    def _stand_in(self, node: Node, name: str) -> Any:
        """A tensor like the one that a refused node would give, so that the nodes after it can be checked."""
        views, dims = [x for x in node.inputs if isinstance(x, View)], self._inferred.get(name, ())
        if views and len(dims) > 1 and all(dims[1:]):
            dims = (dims[0] or self.net.batch, *dims[1:])
            with suppress(InputError):
                x = self.net.stored(views[0]) if views[0].dims == dims else View.plain("", dims)
                return replace(x, tensor=self.net.declare(x.shape)) if dims[0] == views[0].dims[0] else UNKNOWN
        return UNKNOWN

    @cached_property
    def _inferred(self) -> dict[str, Dims]:
        graph = self.file.graph
        with suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError, *MISFITS):
            graph = onnx.shape_inference.infer_shapes(self.file.model, data_prop=True).graph
        floats = (
            e for e in (*graph.value_info, *graph.output) if e.type.tensor_type.elem_type == onnx.TensorProto.FLOAT
        )
        return {entry.name: declared(entry) for entry in floats}


def _check_declared(theirs: Dims, ours: Dims) -> None:
    """A difference means that the file's writer read some operator otherwise than we do."""
    # A file whose batch was made dynamic afterwards often still declares the old batch inside.
    agree = all(their in (0, our) or our % ANY_BATCH == 0 for their, our in zip(theirs, ours, strict=False))
    said, found = (", ".join(str(size) if size % ANY_BATCH else "?" for size in dims) for dims in (theirs, ours))
    require(
        agree and len(theirs) in (0, len(ours)),
        f"the file declares its result's shape as [{said}], but its inputs and attributes give [{found}]",
    )
