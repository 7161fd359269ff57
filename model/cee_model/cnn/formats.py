"""Chooses the fraction bits of every tensor. They are whole numbers, except in a Product's queries, keys and values."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor

from cee_model.arithmetic import DATA_MAX
from cee_model.cnn import curves, rows
from cee_model.cnn.attention import product_fracs
from cee_model.cnn.equalization import Channels, by_channel, extra_bits
from cee_model.cnn.floating import Clip, Curve, FloatLayer, FloatNetwork
from cee_model.cnn.graph import Conv, LayerNorm, Pool, Select, Softmax
from cee_model.cnn.masks import masked_scores
from cee_model.cnn.network import GUARD, MAX_ALIGN, MAX_SCALE, SLOPE_FRAC
from cee_model.cnn.peaks import Peaks, rescaled_name
from cee_model.errors import InputError

HEADROOM = 2  # other inputs may reach this multiple of the calibration's peak
MASK_DEPTH = 4  # times the peak of its scores: a mask that saturates there still hides any of them

Fracs = dict[str, Tensor]  # [channels, heads or 1, 1]


def choose_formats(network: FloatNetwork, peaks: Peaks, fixed: Mapping[str, int]) -> Fracs:
    """For each tensor, and for each Curve's argument."""
    sizes = _sizes(network, peaks)
    fracs = {name: fixed.get(name, _fitting(sizes[name])) + x for name, x in extra_bits(network, sizes, fixed).items()}
    fixed = dict(fixed)
    for layer in network.layers:
        if isinstance(layer.core, Softmax) and layer.core.log:
            _coarsen(fracs[layer.name], rows.EXPONENT_FRAC)
        elif isinstance(layer.core, Softmax):
            fracs[layer.name][:] = fixed[layer.name] = rows.PROBABILITY_FRAC
    for layer in reversed(network.layers):
        _coarsen_reads(layer, fracs)
    bound = {*fixed} | {name for layer in network.layers for name in layer.reads if not _takes_any(layer, name)}
    for layer in network.layers:
        _coarsen_result(layer, fracs)
        if _copies(layer) and layer.name not in bound:  # with no fewer bits than its source, a copy is exact
            fracs[layer.name].clamp_(min=by_channel(layer, torch.cat([fracs[name] for name in layer.sources])))
    for name, frac in fixed.items():
        if (fracs[name] != frac).any():
            raise InputError(f"layer {name}: the layers around it leave no room for its {frac} fraction bits")
    return {name: frac.view(-1, 1, 1) for name, frac in fracs.items()} | product_fracs(network, peaks, HEADROOM)


def _sizes(network: FloatNetwork, peaks: Peaks) -> Channels:
    """What each channel has to hold, without headroom."""
    sizes = {name: x.abs().amax((0, 2, 3)).double() for name, x in network.constants.items()}
    for name, shape in network.shapes.items():
        if name not in sizes:
            sizes[name] = peaks[name].double().flatten(1).amax(1).expand(shape[0])
    for layer in network.layers:
        if isinstance(layer.activation, Curve) and rescaled_name(layer) != layer.name:
            below, above = (HEADROOM * end for end in peaks[rescaled_name(layer)].flatten().tolist())
            reach = curves.reach(layer.activation, below, above, _fitting(sizes[layer.name]))
            sizes[rescaled_name(layer)] = torch.full_like(sizes[layer.name], reach / HEADROOM)
    masked = masked_scores(network)
    for mask in set(masked.values()):
        depth = MASK_DEPTH * max(sizes[name].max().item() for name in masked if masked[name] == mask)
        sizes[mask] = sizes[mask].clamp(max=depth)
    return sizes


def _fitting(sizes: Tensor) -> int:
    return math.floor(math.log2(DATA_MAX / (HEADROOM * (sizes.max().item() or 1))))


def _coarsen(frac: Tensor, most: Tensor | int) -> None:
    """All channels lose the same number of bits, so those that are tied to another tensor's stay in step."""
    frac -= (frac - most).max().ceil().clamp(min=0)


def _coarsen_reads(layer: FloatLayer, fracs: Fracs) -> None:
    if isinstance(layer.core, LayerNorm):
        _coarsen(fracs[layer.sources[0]], rows.finest_layer_norm_source(layer.shape[0], layer.core.epsilon))
    if layer.operand and layer.operand.use == "add":  # the engine cannot shift an addend right
        _coarsen(fracs[layer.operand.tensor], fracs[rescaled_name(layer)] + GUARD)


def _coarsen_result(layer: FloatLayer, fracs: Fracs) -> None:
    result = fracs[rescaled_name(layer)]
    if isinstance(layer.core, LayerNorm):
        for_gain = (MAX_SCALE / layer.gain.abs().double()).log2() + rows.normalized_frac(layer.shape[0]) - SLOPE_FRAC
        _coarsen(result, for_gain.minimum((DATA_MAX / layer.bias.abs().double()).log2()))
    elif layer.operand and layer.operand.use == "add":
        _coarsen(result, fracs[layer.operand.tensor] + MAX_ALIGN - GUARD)
    elif layer.operand:
        source = by_channel(layer, torch.cat([fracs[name] for name in layer.sources]))
        _coarsen(result, source + fracs[layer.operand.tensor])


def _copies(layer: FloatLayer) -> bool:
    moves = isinstance(layer.core, Select) or (isinstance(layer.core, Pool) and layer.core.kind == "max")
    unscaled = bool((layer.gain == 1).all() and (layer.bias == 0).all())
    return moves and unscaled and not layer.operand and layer.activation in (None, Clip())


def _takes_any(layer: FloatLayer, tensor: str) -> bool:
    """Whether the layer can read each channel of this tensor in any format."""
    added = layer.operand and layer.operand.use == "add" and layer.operand.tensor == tensor
    return not added and isinstance(layer.core, Conv | Pool | Select)
