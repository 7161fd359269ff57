"""The values that made one output of a layer, in words."""

from cee_model.cnn import cores, integer
from cee_model.cnn.cores import Tensors
from cee_model.cnn.network import Layer


def explain(layer: Layer, tensors: Tensors, at: tuple[int, int, int, int]) -> str:
    """`at` is the image, the channel, the row and the column."""
    if at[1] >= layer.shape[0]:
        return "This channel only fills a beat of memory, and must be zero."
    trace = integer.trace_layer(layer, tensors)
    lines = [f"The {type(layer.core).__name__} gives the sum {trace.sums[at]}."]
    if layer.operand:
        lines += [f"The operand to {layer.operand.use} is {cores.operand(layer, tensors).expand_as(trace.z)[at]}."]
    return "\n".join(
        [*lines, f"That gives {trace.z[at]} after the rescaling, and {trace.output[at]} after the activation."]
    )
