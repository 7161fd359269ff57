"""Recognise LRN in the run of small operators that PyTorch exports for it.

The run squares x, views it as [batch, 1, channels, ...], pads and averages along the channels, restores the shape,
and ends in x / (alpha * mean + bias) ^ beta. An exporter may leave out a step that changes nothing.
"""

from dataclasses import dataclass, replace

import numpy as np

from cee_model.cnn.floating import FloatLrn
from cee_model.cnn.onnx_graph import Dims, Node
from cee_model.cnn.onnx_values import Activation, Pending, reshaped, zero_pads

RESHAPES = ("Flatten", "Reshape", "Squeeze", "Unsqueeze")
RULE = "a tensor's square is supported only within LRN, as PyTorch exports it"
CHANNELS = 2  # their axis in the view


@dataclass(frozen=True)
class Squares(Pending):
    pads: tuple[int, int] = (0, 0)  # along the channels


@dataclass(frozen=True)
class Divisor(Pending):
    lrn: FloatLrn


def squares(node: Node, x: Activation) -> Squares:
    return Squares(x.dims, x, node, RULE)


def advance(node: Node, run: Squares | Divisor) -> Squares | Divisor:
    """The run after one more node."""
    if node.operator in RESHAPES and (isinstance(run, Divisor) or run.pads == (0, 0)):
        return replace(run, dims=reshaped(node))
    if isinstance(run, Squares) and run.dims[:3] == (run.source.dims[0], 1, run.source.dims[1] + sum(run.pads)):
        if node.operator == "Pad":
            return _padded(node, run, zero_pads(node))
        if node.operator == "AveragePool":
            return _averaged(node, run)
    if isinstance(run, Divisor) and run.lrn.beta == 1:
        lrn, constants = run.lrn, [value for value in node.inputs if isinstance(value, np.ndarray)]
        if len(constants) == 1 and constants[0].size == 1 and constants[0].ndim <= len(run.dims):
            number = float(constants[0].item())
            if node.operator == "Mul":
                return replace(run, lrn=replace(lrn, alpha=lrn.alpha * number, bias=lrn.bias * number))
            if node.operator == "Add":
                return replace(run, lrn=replace(lrn, bias=lrn.bias + number))
            if node.operator == "Pow" and isinstance(node.inputs[0], Divisor):
                return replace(run, lrn=replace(lrn, beta=number))
    raise run.origin.refusal(f"{RULE}, and node {node.name} ({node.operator}) departs from that")


def _padded(node: Node, run: Squares, pads: list[int]) -> Squares:
    before, after = pads[CHANNELS], pads[len(run.dims) + CHANNELS]
    node.require(sum(pads) == before + after and min(pads) >= 0, "LRN pads only the channels")
    return replace(run, dims=_grown(run.dims, before + after), pads=(run.pads[0] + before, run.pads[1] + after))


def _grown(dims: Dims, channels: int) -> Dims:
    return (*dims[:CHANNELS], dims[CHANNELS] + channels, *dims[CHANNELS + 1 :])


def _averaged(node: Node, run: Squares) -> Divisor:
    (size, *others), rank = node.attribute("kernel_shape"), len(run.dims) - 2
    pads = node.attribute("pads", [0] * 2 * rank)
    steps = [*others, *node.attribute("strides", []), *node.attribute("dilations", [])]
    node.attribute("ceil_mode")  # has no effect at a stride of 1
    node.require(set(steps) <= {1}, "LRN averages neighbouring channels only")
    node.require(node.attribute("auto_pad", "NOTSET") == "NOTSET", "LRN has no auto_pad")
    node.require(node.attribute("count_include_pad", 0) or not any(pads), "LRN counts the padding")
    run = _padded(node, run, [0, 0, *pads[:rank], 0, 0, *pads[rank:]])
    node.require(run.pads == (size // 2, (size - 1) // 2), "LRN centres its window on each channel")
    return Divisor(_grown(run.dims, 1 - size), run.source, run.origin, RULE, FloatLrn(size, alpha=1, beta=1, bias=0))
