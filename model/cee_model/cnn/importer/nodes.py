"""A node of the ONNX graph, with the values of its inputs: views, or NumPy arrays for those known beforehand."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor

from cee_model.cnn.importer.builder import Builder
from cee_model.cnn.importer.views import Dims, View, require

Array = NDArray[Any]
Value = View | Array
DEFAULT_DOMAINS = ("", "ai.onnx")
MODULES = {"AveragePool", "BatchNormalization", "Conv", "ConvTranspose", "Gemm", "LayerNormalization", "MatMul"}
MODULES |= {"MaxPool", "PRelu"}  # operators that are usually the whole of a PyTorch module


class Node:
    def __init__(self, proto: onnx.NodeProto, inputs: list[Any], opset: int, declared: Sequence[int] = ()) -> None:
        """`declared` is the shape that the file gives its first result, if any, with 0 for an axis of no fixed size."""
        self.proto, self.inputs, self.opset, self.declared = proto, inputs, opset, declared
        self.operator = proto.op_type if proto.domain in DEFAULT_DOMAINS else f"{proto.domain}.{proto.op_type}"
        self.name = proto.name or next(iter(proto.output), "")
        self.unread = {attribute.name: attribute for attribute in proto.attribute}

    @property
    def label(self) -> str:
        """The PyTorch module's name, where the file has kept it."""
        weight = "".join(map(str, self.proto.input[1:2]))
        if weight.endswith(".weight") and self.operator != "LayerNormalization":  # equal gains are often shared
            return weight.removesuffix(".weight")
        scopes = (entry.value for entry in self.proto.metadata_props if entry.key == "pkg.torch.onnx.name_scopes")
        if module := "".join(re.findall(r"'([^']*)'", str(next(scopes, "")))[-2:-1]):
            is_module = self.operator in MODULES and not any(isinstance(x, View) for x in self.inputs[1:])
            return module if is_module else f"{module}.{self.operator.lower()}"
        return str(self.name)

    def attribute(self, name: str, default: Any = None) -> Any:
        if name not in self.unread:
            return default
        value = onnx.helper.get_attribute_value(self.unread.pop(name))
        return value.decode() if isinstance(value, bytes) else value

    def ignore(self, *attributes: str) -> None:
        for name in attributes:
            self.unread.pop(name, None)

    def view(self, position: int = 0) -> View:
        value: View = self.inputs[position]
        require(isinstance(value, View), f"{self.proto.input[position]} must depend on the network's input")
        return value

    def constant(self, position: int) -> Any:
        """An input that must be known beforehand, or None if it is left out."""
        value = self.inputs[position] if position < len(self.inputs) else None
        if isinstance(value, View):
            require(False, f"{self.proto.input[position]} must be a constant")
        return value

    def argument(self, position: int, name: str, default: Any = None) -> Any:
        """A setting that is an input in newer opsets, and an attribute in older ones."""
        value = self.constant(position)
        return self.attribute(name, default) if value is None else value.tolist()

    def weights(self, position: int) -> Tensor:
        """Shares its memory with the constant, so it must not be changed."""
        value, name = self.constant(position), self.proto.input[position]
        require(value.dtype == np.float32, f"{name} must be float32, not {value.dtype}")
        require(value.size and np.isfinite([value.min(), value.max()]).all(), f"{name} must be finite and not empty")
        return torch.from_numpy(np.require(value, requirements=["W", "C"]))


Operator = Callable[[Node, Builder], Value | list[View]]


def dims_of(value: Value) -> Dims:
    return value.dims if isinstance(value, View) else value.shape


def counted_from_start(axes: Iterable[int], rank: int) -> list[int]:
    found = [range(rank)[axis] for axis in axes]
    require(len(set(found)) == len(found), "it must not name an axis twice")
    return found
