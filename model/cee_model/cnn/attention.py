"""The formats of a Product's tensors. Its keys or values stand in for weights, so they must be int8."""

from collections import Counter
from dataclasses import replace

from torch import Tensor

from cee_model.arithmetic import DATA_MAX, WEIGHT_MAX
from cee_model.cnn.floating import FloatLayer, FloatNetwork
from cee_model.cnn.graph import LayerNorm, Product, Softmax, copying
from cee_model.cnn.peaks import Peaks, heads

NARROW_HEADROOM = 1.25  # int8 has few levels to spare
LEAST_SHARE = 0.25  # of the median channel's peak: a smaller one may be so by chance


def with_copies(network: FloatNetwork) -> FloatNetwork:
    """Adds a copy of each query, key or value tensor that cannot take the format that its Product asks for."""
    readers = Counter(name for layer in network.layers for name in layer.reads)
    readers.update(port.tensor for port in network.outputs)
    free = {layer.name for layer in network.layers if readers[layer.name] == 1 and _only_scaled(layer)}
    layers = []

    def own(tensor: str, name: str) -> str:
        if tensor not in free:
            shape = network.shapes[tensor]
            layers.append(FloatLayer(name=name, sources=(tensor,), core=copying(shape), shape=shape))
        return tensor if tensor in free else name

    for layer in network.layers:
        if isinstance(core := layer.core, Product):
            sources = (own(layer.sources[0], f"{layer.name} (queries)"),) if core.role == "keys" else layer.sources
            core = replace(core, other=own(core.other, f"{layer.name} ({core.role})"))
            layer = replace(layer, sources=sources, core=core)
        layers.append(layer)
    return replace(network, layers=tuple(layers))


def _only_scaled(layer: FloatLayer) -> bool:
    scores = isinstance(layer.core, Product) and layer.core.role == "keys"  # all their channels share one scale
    return not (scores or layer.operand or layer.activation or isinstance(layer.core, Softmax | LayerNorm))


def product_fracs(network: FloatNetwork, peaks: Peaks, headroom: float) -> dict[str, Tensor]:
    """A scale for each channel and head. A query's undoes its key's, so that all their products have one unit."""
    rows, fracs = {layer.name: heads(layer) for layer in network.layers}, {}
    for layer in network.layers:
        if not isinstance(core := layer.core, Product):
            continue
        names = (core.other, layer.sources[0]) if core.role == "keys" else (core.other,)
        by_head = layer.plane is None and all(rows[name] > 1 for name in names)
        other, *queries = (_guarded(peaks[name] if by_head else peaks[name].amax(1, keepdim=True)) for name in names)
        fracs[core.other] = (WEIGHT_MAX / (NARROW_HEADROOM * other)).log2()
        for query in queries:
            together = (DATA_MAX / (headroom * query)).log2() + fracs[core.other]
            fracs[layer.sources[0]] = together.min() - fracs[core.other]
    return fracs


def _guarded(peaks: Tensor) -> Tensor:
    least = LEAST_SHARE * peaks.median().item() or peaks.max().item() or 1
    return peaks.double().clamp(min=least)[..., None]
