"""How much of its number format each stage of an integer model uses."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from cee_model.arithmetic import quantize
from cee_model.integer import IntegerModel


class StageRange(NamedTuple):
    stage: str
    lowest: float
    highest: float
    saturated: float  # percent of its values
    changed: float | None  # percent of a layer's values that differ from its input


def stage_ranges(network: IntegerModel, batches: Iterable[Tensor], classes: int) -> list[StageRange]:
    """The input, each layer, and the first `classes` logits, over float `batches`."""
    config, measures, tokens = network.config, [], 0
    for batch in batches:
        given = quantize(batch, config.data_frac)
        x = given.value
        stages = [_measure(x, given.saturated, x)]
        for index in range(config.layers):
            layer = network.layer(index, x)
            stages.append(_measure(layer.y, layer.saturated, x))
            x = layer.y
        result = network.classify(x)
        logits, saturated = result.value[:, :classes], result.saturated[:, :classes]
        measures.append(torch.stack([*stages, _measure(logits, saturated, logits)]))
        tokens += len(batch)
    lowest, highest, clamped, changed = torch.stack(measures).unbind(-1)
    unit, share = 2.0**-config.data_frac, 100 / tokens
    columns = torch.stack([lowest.amin(0) * unit, highest.amax(0) * unit, clamped.sum(0) * share], 1).tolist()
    names = ["input", *(f"layer {index}" for index in range(config.layers)), "logits"]
    changes = [None, *(changed.sum(0) * share)[1:-1].tolist(), None]
    return [
        StageRange(name, low, high, saturation, change)
        for name, (low, high, saturation), change in zip(names, columns, changes, strict=True)
    ]


def _measure(value: Tensor, saturated: Tensor, before: Tensor) -> Tensor:
    """The extremes, and the saturated and the changed values, counted in tokens."""
    width = value.shape[1]
    return torch.stack([value.min(), value.max(), saturated.sum() / width, (value != before).sum() / width])
