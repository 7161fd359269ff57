"""Merge layers of one operator each into the engine's layers: core, operand, ReLU, pooling."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cee_model.cnn.floating import FloatConv, FloatLayer


def fuse(steps: Sequence[FloatLayer]) -> tuple[FloatLayer, ...]:
    readers = Counter([step.source for step in steps] + [step.operand.tensor for step in steps if step.operand])
    # Keyed by the tensor that each one writes. A merged layer takes the later place, where its operand exists.
    layers: dict[int, FloatLayer] = {}
    for tensor, step in enumerate(steps, 1):
        layers[tensor] = step
        for form in _forms(step):
            if form.source and readers[form.source] == 1 and (merged := _merged(layers[form.source], form)):
                layers[tensor] = merged
                del layers[form.source]
                break

    number = {tensor: index for index, tensor in enumerate([0, *layers])}
    return tuple(
        replace(
            layer,
            source=number[layer.source],
            operand=layer.operand and replace(layer.operand, tensor=number[layer.operand.tensor]),
        )
        for layer in layers.values()
    )


def _forms(step: FloatLayer) -> Iterator[FloatLayer]:
    """An addition can join the layer of either addend."""
    yield step
    if step.operand and step.operand.use == "add":
        yield replace(step, source=step.operand.tensor, operand=replace(step.operand, tensor=step.source))


def _merged(layer: FloatLayer, step: FloatLayer) -> FloatLayer | None:
    if step.macs or not isinstance(step.core, FloatConv) or layer.pool:
        return None
    if step.pool:
        return replace(layer, pool=step.pool, shape=step.shape)
    if step.relu:
        return replace(layer, relu=True)
    if layer.relu or layer.operand:
        return None
    if step.operand:
        return replace(layer, operand=step.operand)
    if not isinstance(layer.core, FloatConv):
        return None
    # What is left scales and shifts each channel: a batch norm, or a bias.
    gain, offset = step.core.weight, step.core.bias
    core = replace(layer.core, weight=layer.core.weight * gain, bias=layer.core.bias * gain.flatten() + offset)
    return replace(layer, core=core)
