"""How a pass's parameters lie in memory: a tile's biases, scales and weights, or an LRN's table."""

import numpy as np
import torch

from cee_host.cnn.engine import Engine
from cee_host.layout import WORD, whole_words
from cee_model.cnn.network import LRN_SEGMENTS, Conv, Lrn


def words(core: Conv | Lrn, vectors: range, engine: Engine) -> int:
    if isinstance(core, Lrn):
        return LRN_SEGMENTS
    return engine.cu_num + core.window.taps * len(vectors) * whole_words(engine.multipliers) // WORD


def pack(core: Conv | Lrn, tile: int, vectors: range, engine: Engine) -> bytes:
    if isinstance(core, Lrn):
        return _row_by_row((core.base.long() | core.drop.long() << 24).numpy().astype("<i8")[:, None])
    vec, cu = engine.vec_size, engine.cu_num
    inputs, outputs = core.weight.shape[1], len(core.weight) // core.groups
    channels = torch.zeros(cu, 2, dtype=torch.int32)
    weights = torch.zeros(cu, len(vectors) * vec, *core.window.kernel, dtype=torch.int8)
    for lane, channel in enumerate(range(len(core.weight))[tile * cu :][:cu]):
        channels[lane, 0], channels[lane, 1] = core.bias[channel], core.scale[channel]
        first = channel // outputs * inputs - vectors.start * vec
        weights[lane, first : first + inputs] = core.weight[channel]
    entries = weights.unflatten(1, (-1, vec)).permute(3, 4, 1, 0, 2).reshape(-1, cu * vec)
    return _row_by_row(channels.numpy().astype("<i4")) + _row_by_row(entries.numpy())


def _row_by_row(rows: np.ndarray) -> bytes:
    """Each row starts a new word."""
    data = np.ascontiguousarray(rows).view(np.uint8)
    return np.pad(data, ((0, 0), (0, -data.shape[1] % WORD))).tobytes()
