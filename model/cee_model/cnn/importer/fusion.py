"""Merges the importer's small steps into as few of the engine's layers as their rules allow."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

import torch
from torch import Tensor

from cee_model.cnn.floating import Curve, FloatLayer, FloatNetwork, Slopes
from cee_model.cnn.graph import Conv, LayerNorm, Pair, Pool, Port, Product, Select, Shape, Softmax, Window
from cee_model.cnn.importer.formulas import Formula

Shapes = Mapping[str, Shape]
Readers = list[FloatLayer | None]  # of one tensor; None stands for an output
Layers = dict[str, FloatLayer]  # by the tensor that each writes; until `_named`, a merged layer has its core's name


def fuse(
    inputs: list[Port], steps: list[FloatLayer], outputs: list[Port], constants: Mapping[str, Tensor], shapes: Shapes
) -> FloatNetwork:
    live = _needed({step.name: step for step in steps}, outputs)
    readers: dict[str, Readers] = defaultdict(list)
    for name, reader in [(n, step) for step in live.values() for n in step.reads] + [(p.tensor, None) for p in outputs]:
        readers[name].append(reader)
    layers: Layers = {}
    for step in live.values():  # a merged layer takes the later place, where its operand exists
        merges = (_merged(layers[f.sources[0]], f, readers[f.sources[0]]) for f in _forms(step, layers, shapes))
        layers[step.name] = next(filter(None, merges), None) or _read_through(step, layers, readers, shapes)
    return _named(inputs, _needed(layers, outputs), outputs, constants)


def _needed(layers: Layers, outputs: Sequence[Port]) -> Layers:
    names = {port.tensor for port in outputs}
    for name, layer in reversed(layers.items()):
        names.update(layer.reads if name in names else ())
    return {name: layer for name, layer in layers.items() if name in names}


def _forms(step: FloatLayer, layers: Layers, shapes: Shapes) -> Iterator[FloatLayer]:
    """A sum or a product can join the layer of either of its tensors."""
    if len(step.sources) == 1 and step.sources[0] in layers:
        yield step
    if step.operand and step.operand.tensor in layers and shapes[step.operand.tensor] == step.shape:
        operand = replace(step.operand, tensor=step.sources[0])
        yield replace(step, sources=(step.operand.tensor,), plane=None, operand=operand)


def _merged(first: FloatLayer, step: FloatLayer, readers: Readers) -> FloatLayer | None:
    layer = _on_plane(first, step.plane) if step.plane else first
    if layer is None:
        return None
    if isinstance(step.core, Conv):
        return _spread(layer, step) if len(readers) == 1 and step.phases > 1 and not step.macs else None
    if not isinstance(step.core, Select):
        return None
    if all(map(_in_order, _lists(step.core), layer.shape)):
        return _continued(layer, step) if len(readers) == 1 else None
    taken = sum(math.prod(reader.shape) for reader in readers if reader)
    return _cut(layer, step.core) if all(map(_is_block, readers)) and taken <= math.prod(layer.shape) else None


def _lists(select: Select) -> tuple[Tensor, Tensor, Tensor]:
    return select.channels, select.rows, select.columns


def _in_order(places: Tensor, size: int) -> bool:
    return torch.equal(places, torch.arange(size))


def _is_block(step: FloatLayer | None) -> bool:
    """Whether it takes some of one tensor's channels, in a rectangle of pixels."""
    if not (step and isinstance(step.core, Select) and len(step.sources) == 1):
        return False
    lists = _lists(step.core)
    return all(places.min() >= 0 for places in lists) and all((places.diff() == 1).all() for places in lists[1:])


def _is_affine(layer: FloatLayer) -> bool:
    return bool((layer.gain != 1).any() or layer.bias.any())


def _is_bare(layer: FloatLayer) -> bool:
    return not (_is_affine(layer) or layer.operand or layer.activation)


def _open_conv(layer: FloatLayer) -> Conv | None:
    """Its core, if that is a convolution whose outputs can still be rearranged."""
    fixed = layer.operand or layer.phases > 1 or isinstance(layer.activation, Slopes)
    return layer.core if isinstance(layer.core, Conv) and not fixed else None


def _on_plane(layer: FloatLayer, plane: Pair) -> FloatLayer | None:
    """A linear layer can work on its pixels in any height and width."""
    conv = _open_conv(layer)
    if conv and conv.window == Window(layer.shape[1:]) and layer.macs == conv.weight.numel() * math.prod(plane):
        return replace(layer, core=replace(conv, window=Window(plane)), shape=(layer.shape[0], *plane), plane=plane)
    return None


def _spread(layer: FloatLayer, step: FloatLayer) -> FloatLayer | None:
    """`step` only moves channels to pixels."""
    if (conv := _open_conv(layer)) and conv.groups == 1:
        return replace(layer, core=replace(conv, spread=step.spread), shape=step.shape)
    return None


def _cut(layer: FloatLayer, select: Select) -> FloatLayer | None:
    """A convolution that computes only what `select` takes."""
    conv, (channels, rows, columns) = _open_conv(layer), _lists(select)
    every_channel = _in_order(channels, layer.shape[0])
    if conv is None or not (every_channel or conv.groups == 1):
        return None
    (top, left), (down, across) = conv.window.padding, conv.window.stride
    shape, padding = (
        (len(channels), len(rows), len(columns)),
        (top - int(rows[0]) * down, left - int(columns[0]) * across),
    )
    window = replace(conv.window, size=shape[1:], padding=padding)
    gain, bias = (x if len(x) == 1 else x[channels] for x in (layer.gain, layer.bias))
    core = replace(conv, window=window, weight=conv.weight if every_channel else conv.weight[channels])
    macs = layer.macs * math.prod(shape) // math.prod(layer.shape)
    part = f"[{channels.min()}:{channels.max() + 1}]" if len(channels) < layer.shape[0] else ""
    name = f"{layer.name.rpartition('#')[0]}{part}#"
    return replace(layer, name=name, core=core, shape=shape, gain=gain, bias=bias, macs=macs)


def _continued(layer: FloatLayer, step: FloatLayer) -> FloatLayer | None:
    """`step` is a copy with an operand, or with a gain, a bias and an activation."""
    core, finished = layer.core, layer.activation or layer.operand
    if step.operand:
        adds = step.operand.use == "add" and isinstance(core, Conv | Pool | Select)
        multiplies = isinstance(core, Pool | Select) and (layer.gain == 1).all()
        return replace(layer, operand=step.operand) if (adds or multiplies) and not finished else None
    gain, bias, activation = step.gain, step.bias, step.activation
    if layer.activation or (layer.operand and _is_affine(step)):
        if len(gain) * len(bias) > 1 or isinstance(activation, Slopes) or isinstance(layer.activation, Slopes):
            return None
        formula = Formula(activation=layer.activation).then(Formula(gain.item(), bias.item(), activation))
        if layer.operand and (formula.gain, formula.bias) != (1, 0):  # a gain would not reach the operand
            formula = Formula(activation=Curve(formula))
        gain, bias, activation = torch.tensor([formula.gain]), torch.tensor([formula.bias]), formula.activation
    if isinstance(core, Softmax) or (isinstance(core, LayerNorm) and activation):
        return None
    if isinstance(core, Product) and (len(gain) > 1 or bias.any()):
        return None
    gain, bias = (x.repeat_interleave(layer.phases) if len(x) > 1 else x for x in (gain, bias))
    return replace(layer, gain=layer.gain * gain, bias=layer.bias * gain + bias, activation=activation)


def _read_through(step: FloatLayer, layers: Layers, readers: Mapping[str, Readers], shapes: Shapes) -> FloatLayer:
    """A Select reads the sources of a join or a split that only Selects read, so that it need not be stored."""
    if not isinstance(step.core, Select):
        return step
    starts: dict[str, int] = {}

    def channels(name: str) -> Tensor:
        start = starts.setdefault(name, sum(shapes[source][0] for source in starts))
        return start + torch.arange(shapes[name][0])

    def taken(sources: list[Tensor], places: Tensor) -> Tensor:
        return torch.cat([*sources, torch.tensor([-1])])[places]

    def origins(name: str) -> Tensor:
        layer = layers.get(name)
        if layer and isinstance(layer.core, Select) and _is_bare(layer) and not layer.plane:
            same_pixels = all(map(_in_order, _lists(layer.core)[1:], shapes[layer.sources[0]][1:]))
            if same_pixels and all(r and isinstance(r.core, Select) and name in r.sources for r in readers[name]):
                return taken([*map(channels, layer.sources)], layer.core.channels)
        return channels(name)

    core = replace(step.core, channels=taken([*map(origins, step.sources)], step.core.channels))
    return replace(step, sources=tuple(starts), core=core)


def _named(inputs: list[Port], layers: Layers, outputs: list[Port], constants: Mapping[str, Tensor]) -> FloatNetwork:
    read = {name for layer in layers.values() for name in layer.reads}
    constants = {name: values for name, values in constants.items() if name in read}
    labels = {port.tensor: port.tensor for port in inputs} | {key: layer.name for key, layer in layers.items()}
    names: dict[str, str] = {}
    taken: set[str] = set()
    for key, label in (labels | {name: name for name in constants}).items():
        stem = label.rpartition("#")[0]
        names[key] = next(name for n in count(1) if (name := f"{stem}_{n}" if n > 1 else stem) not in taken)
        taken.add(names[key])

    def renamed(key: str, layer: FloatLayer) -> FloatLayer:
        core = replace(layer.core, other=names[layer.core.other]) if isinstance(layer.core, Product) else layer.core
        operand = layer.operand and replace(layer.operand, tensor=names[layer.operand.tensor])
        sources = tuple(names[source] for source in layer.sources)
        return replace(layer, name=names[key], sources=sources, core=core, operand=operand)

    return FloatNetwork(
        inputs=tuple(replace(port, tensor=names[port.tensor]) for port in inputs),
        layers=tuple(renamed(key, layer) for key, layer in layers.items()),
        outputs=tuple(replace(port, tensor=names[port.tensor]) for port in outputs),
        constants={names[name]: values for name, values in constants.items()},
    )
