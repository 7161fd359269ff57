"""Scores that get a mask added on their way to a Softmax. A mask's -1e9 or -inf must not decide their format."""

from torch import Tensor

from cee_model.cnn.floating import FloatNetwork
from cee_model.cnn.graph import Softmax

NEGLIGIBLE = 16  # this far below its row's best, a score's probability rounds to zero


def masked_scores(network: FloatNetwork) -> dict[str, str]:
    """Each such tensor's mask, which is a constant or an input that has no other use."""
    plain = [layer for layer in network.layers if layer.core != Softmax()]
    elsewhere = {name for layer in plain for name in layer.reads} | {port.tensor for port in network.outputs}
    masks = {
        layer.name: layer.operand.tensor
        for layer in plain
        if layer.operand and layer.operand.use == "add" and not layer.activation and layer.name not in elsewhere
    }
    taken = {name for layer in network.layers for name in (layer.sources if layer.name in masks else layer.reads)}
    taken |= {layer.name for layer in network.layers}
    return {name: mask for name, mask in masks.items() if mask not in taken}


def relevant(scores: Tensor) -> Tensor:
    """Scores that give the same probabilities, with none far below the best of its row."""
    return scores.maximum(scores.amax(1, keepdim=True) - NEGLIGIBLE)
