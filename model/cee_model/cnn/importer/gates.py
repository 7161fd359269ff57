"""Computes a curve f(z) as z · gate(z), where its channels are too unequal to share the table's one format.

The gate still comes from a table, but z and the product can have a format for each channel. The choice rests on the
weights alone, so that a network's layers and cycles do not depend on its calibration.
"""

from dataclasses import replace

import torch
from torch import Tensor

from cee_model.cnn.equalization import by_output
from cee_model.cnn.floating import Curve, FloatLayer, FloatNetwork
from cee_model.cnn.graph import Conv, Operand, copying

UNEQUAL = 16  # the largest channel's size, over that of the channels that the next layer depends on
NEAR_ZERO = 2.0**-20
_PROBES = torch.tensor([[-1.0], [1.0]]).double() * 2.0 ** torch.arange(-20, 20)


def with_gates(network: FloatNetwork) -> FloatNetwork:
    layers = []
    for layer in network.layers:
        readers = [reader for reader in network.layers if reader.sources == (layer.name,)]
        gate = _gate(layer.activation) if isinstance(layer.activation, Curve) else None
        layers += _gated(layer, gate) if gate and any(_unequal(layer, reader) for reader in readers) else [layer]
    return replace(network, layers=tuple(layers))


def _gate(curve: Curve) -> Curve | None:
    """f(z) / z, if that rises to about 1 with no jump at zero, as for HardSwish, SiLU and GELU."""

    def gate(z: Tensor) -> Tensor:
        clear = z.double().where(z.abs() >= NEAR_ZERO, NEAR_ZERO)
        return (curve(clear) / clear).to(z.dtype)

    below, above = heights = gate(_PROBES)
    suits = heights.abs().max() <= 2 and above[-1] >= 0.5 and (above[0] - below[0]).abs() < 1e-3
    return Curve(gate) if suits else None


def _unequal(layer: FloatLayer, reader: FloatLayer) -> bool:
    if not (isinstance(layer.core, Conv) and isinstance(reader.core, Conv)) or layer.operand or layer.phases > 1:
        return False
    sizes = (layer.core.weight.flatten(1).norm(dim=1) * layer.gain).hypot(layer.bias)
    pulls = reader.core.weight.flatten(2).norm(dim=2) * reader.gain[:, None]
    return bool(sizes.max() * pulls.norm() > UNEQUAL * (pulls * by_output(reader.core, sizes)).norm())


def _gated(layer: FloatLayer, gate: Curve) -> list[FloatLayer]:
    linear = replace(layer, name=f"{layer.name} (linear)", activation=None)
    copy = FloatLayer(name=layer.name, sources=(linear.name,), core=copying(layer.shape), shape=layer.shape)
    gated = replace(copy, name=f"{layer.name} (gate)", activation=gate)
    return [linear, gated, replace(copy, operand=Operand(gated.name, "multiply"))]
