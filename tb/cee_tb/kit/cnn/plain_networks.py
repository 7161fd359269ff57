"""Integer networks that a test spells out, layer by layer."""

from collections.abc import Mapping
from typing import Any

import torch

from cee_model.cnn.graph import Conv, Core, Port, Shape, Window
from cee_model.cnn.network import Layer, Network


def plain_layer(name: str, source: str, core: Core, shape: Shape, **fields: Any) -> Layer:
    """Unless `fields` say otherwise, it gives its core's sums as they are."""
    zero = torch.tensor([0])
    defaults: dict[str, Any] = {"sources": (source,), "bias": zero, "scale": zero + 1, "shift": zero}
    return Layer(name=name, core=core, shape=shape, **defaults | fields)


def plain_conv(
    name: str, source: str, channels: tuple[int, int], window: Window, weight: int = 1, **fields: Any
) -> Layer:
    """`channels` are its input's and its own. All its weights are the same."""
    weights = torch.full((*channels[::-1], *window.kernel), weight, dtype=torch.int8)
    return plain_layer(name, source, Conv(window, 1, weights), (channels[1], *window.size), **fields)


def plain_port(name: str, shape: Shape) -> Port:
    return Port(name, name, shape, shape)


def plain_network(inputs: Mapping[str, Shape], *layers: Layer) -> Network:
    """Its outputs are the layers that no other reads."""
    shapes = {**inputs, **{layer.name: layer.shape for layer in layers}}
    ports = {name: plain_port(name, shape) for name, shape in shapes.items()}
    read = {name for layer in layers for name in layer.reads}
    return Network(
        inputs=tuple(ports[name] for name in inputs),
        layers=layers,
        outputs=tuple(ports[layer.name] for layer in layers if layer.name not in read),
        fracs=dict.fromkeys(shapes, 0),
    )
