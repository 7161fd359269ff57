"""A BERT-style encoder and its projection, in the CNN engine's general layers.

Each sentence is an image, and its tokens lie along the width. In attention, each head has a row.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from cee_model.cnn.floating import Curve, FloatLayer, FloatNetwork
from cee_model.cnn.graph import Conv, Core, Graph, LayerNorm, Operand, Pool, Port, Product, Softmax, Step, Window
from cee_model.errors import InputError
from cee_model.text.encoder import Encoder

WORDS, POSITIONS, TOKENS = "words", "positions", "tokens"  # the input, the one constant, and the output
PLACED = "embeddings.sum"

G = TypeVar("G", bound=Graph[Any])


def float_network(encoder: Encoder, projection_weight: Tensor, projection_bias: Tensor) -> FloatNetwork:
    """For one sentence that fills the encoder's window."""
    bert, size = encoder.network, encoder.window_size + 2
    positions, layers = _positions(bert.embeddings, size), _Layers(bert.config.num_attention_heads)
    width = positions.shape[1]
    x = layers.add(PLACED, WORDS, Pool(Window((1, 1)), "sum"), width, operand=Operand(POSITIONS, "add"))
    x = layers.norm("embeddings.norm", x, bert.embeddings.LayerNorm)
    if widening := getattr(bert, "embeddings_project", None):  # ELECTRA's
        x = layers.linear("embeddings.widened", x, widening.weight, widening.bias)
    for number, block in enumerate(bert.encoder.layer):
        if any(not name.startswith("dense.") for name, _ in block.intermediate.named_parameters()):
            raise InputError(f"the engine cannot run {encoder.name}: its activation has weights of its own")
        x = layers.attention(f"block{number}", x, block.attention)
        x = layers.feed_forward(f"block{number}", x, block)
    layers.linear(TOKENS, x, projection_weight.float(), projection_bias.float())
    ports = [Port(name, name, (size, 1, 1), ()) for name, size in ((WORDS, width), (TOKENS, len(projection_bias)))]
    network = FloatNetwork(
        inputs=(ports[0],), layers=tuple(layers.made), outputs=(ports[1],), constants={POSITIONS: positions}
    )
    return resized(network, [size])


def resized(network: G, lengths: Sequence[int]) -> G:
    """The same weights, float or integer, for sentences of these numbers of tokens, all padded to the longest."""
    size = max(lengths)

    def port(old: Port) -> Port:
        channels = old.shape[0]
        return Port(old.name, old.tensor, (channels, 1, size), (size, channels), (channels, size), (1, 0))

    def layer(old: Step) -> Step:
        (channels, rows, _), macs = old.shape, 0
        match core := old.core:
            case Conv():
                core, macs = replace(core, window=replace(core.window, size=(1, size))), core.weight.numel() * size
            case Pool():
                core = replace(core, window=Window((1, size)))
            case Softmax():
                core, channels = Softmax(lengths=tuple(lengths)), size
            case Product(other, role):
                channels, macs = size if role == "keys" else channels, network.shapes[other][0] * rows * size * size
        return replace(old, core=core, shape=(channels, rows, size), macs=macs)

    return replace(
        network,
        inputs=tuple(map(port, network.inputs)),
        layers=tuple(map(layer, network.layers)),
        outputs=tuple(map(port, network.outputs)),
        constants={name: values[..., :size] for name, values in network.constants.items()},
    )


def _positions(embeddings: Any, size: int) -> Tensor:
    """All that is added to a word's embedding. Every token is of the first type, and of ERNIE's first task."""
    total = embeddings.position_embeddings.weight[:size] + embeddings.token_type_embeddings.weight[0]
    if getattr(embeddings, "use_task_id", False):
        total = total + embeddings.task_type_embeddings.weight[0]
    positions: Tensor = total.T[None, :, None]
    return positions


class _Layers:
    """Collects the layers for a sentence of one token. Each method gives the name of its result."""

    def __init__(self, heads: int) -> None:
        self.heads = heads
        self.made: list[FloatLayer] = []

    def add(self, name: str, source: str, core: Core, channels: int, rows: int = 1, **fields: Any) -> str:
        self.made.append(FloatLayer(name=name, sources=(source,), core=core, shape=(channels, rows, 1), **fields))
        return name

    def norm(self, name: str, source: str, norm: nn.LayerNorm) -> str:
        return self.add(name, source, LayerNorm(norm.eps), len(norm.weight), gain=norm.weight, bias=norm.bias)

    def linear(self, name: str, source: str, weight: Tensor, bias: Tensor, rows: int = 1, **fields: Any) -> str:
        """It reads all `rows` of its source, one after the other."""
        conv = Conv(Window((1, 1), (rows, 1)), 1, weight.unflatten(1, (rows, -1, 1)).transpose(1, 2))
        return self.add(name, source, conv, len(weight), bias=bias, **fields)

    def by_head(self, name: str, source: str, linear: nn.Linear) -> str:
        weight, bias = (x.unflatten(0, (self.heads, -1)).transpose(0, 1) for x in (linear.weight, linear.bias))
        conv = Conv(Window((1, 1)), 1, weight.flatten(0, 1)[..., None, None], spread=(self.heads, 1))
        return self.add(name, source, conv, len(weight), self.heads, bias=bias.flatten())

    def attention(self, name: str, x: str, attention: Any) -> str:
        query, key, value = (
            self.by_head(f"{name}.{part}", x, getattr(attention.self, part)) for part in ("query", "key", "value")
        )
        heads, size = self.heads, self.made[-1].shape[0]
        gain = torch.tensor([1 / math.sqrt(size)])
        y = self.add(f"{name}.scores", query, Product(key, "keys"), 1, heads, gain=gain)
        y = self.add(f"{name}.softmax", y, Softmax(), 1, heads)
        y = self.add(f"{name}.context", y, Product(value, "values"), size, heads)
        return self.residual(f"{name}.attention", y, x, attention.output, heads)

    def feed_forward(self, name: str, x: str, block: Any) -> str:
        dense, curve = block.intermediate.dense, Curve(block.intermediate.intermediate_act_fn)
        y = self.linear(f"{name}.hidden", x, dense.weight, dense.bias, activation=curve)
        return self.residual(f"{name}.output", y, x, block.output)

    def residual(self, name: str, y: str, x: str, output: Any, rows: int = 1) -> str:
        y = self.linear(f"{name}_sum", y, output.dense.weight, output.dense.bias, rows, operand=Operand(x, "add"))
        return self.norm(f"{name}_norm", y, output.LayerNorm)
