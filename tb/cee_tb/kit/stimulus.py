"""Random models and data that keep the arithmetic busy.

Uniformly random weights drive deep layers onto the rails, where a layer's output no longer depends on
its arithmetic. So weights are drawn a layer at a time, and kept only if the tokens stay alive.
"""

import random
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from cee_model.arithmetic import DATA_MAX, DATA_MIN, WEIGHT_MAX, WEIGHT_MIN
from cee_model.config import Config
from cee_model.integer import IntegerModel, LayerTrace

_DRAWS = 30


def corner_biased(rng: Generator, shape: int | tuple[int, ...], bits: int = 16) -> Tensor:
    """Signed values of every magnitude, a quarter of them at the rails or next to zero."""
    low, high = -(1 << bits - 1), (1 << bits - 1) - 1
    spread = rng.integers(low, high, shape, endpoint=True) >> rng.integers(-bits // 2, bits, shape).clip(0)
    corners = rng.choice([low, low + 1, -1, 0, 1, high - 1, high], shape)
    return torch.tensor(np.where(rng.random(shape) < 0.25, corners, spread))


def random_words(bits: int, count: int) -> list[int]:
    """Unsigned values of any width, which numpy cannot draw. cocotb seeds them."""
    return [random.getrandbits(bits) for _ in range(count)]


def one_lane_at_a_time(lanes: int, value: int) -> Tensor:
    """A row for each lane, with `value` in that lane and zeros elsewhere. It shows a lane that a flag ignores."""
    return torch.eye(lanes, dtype=torch.long) * value


def live_tokens(rng: Generator, config: Config, count: int) -> Tensor:
    """Values across the sigmoid's table and a little beyond."""
    values = rng.normal(0, 2 << config.data_frac, (count, config.length))
    return _integers(values, DATA_MIN, DATA_MAX).short()


def alive(layer: LayerTrace) -> float:
    """The share of a layer's outputs that are off the rails and differ from its input."""
    return float(((layer.y != layer.x) & (layer.y > DATA_MIN) & (layer.y < DATA_MAX)).float().mean())


def liveness(model: IntegerModel, tokens: Tensor) -> float:
    """`alive` of the deadest layer."""
    return min(map(alive, model.trace(tokens).layers))


def live_model(rng: Generator, config: Config) -> IntegerModel:
    """A random model in which `live_tokens` stay alive."""
    model, x = wild_model(rng, config), live_tokens(rng, config, max(2, 512 // config.length))
    one = 1 << config.data_frac
    for n in range(config.layers):
        best = -1.0
        for _ in range(_DRAWS):
            taps, bias = model.conv_weight.clone(), model.conv_bias.clone()
            taps[n] = _integers(rng.normal(0, 0.7 * 2**config.weight_frac, 3), WEIGHT_MIN, WEIGHT_MAX)
            bias[n] = int(rng.normal(0, one / 2))
            draft = replace(model, conv_weight=taps, conv_bias=bias)
            layer = draft.layer(n, x)
            # Values that shrink to nothing, or grow past the table, would starve the layers after this.
            in_range = float(((layer.y.abs() > one // 4) & (layer.y.abs() < 4 * one)).float().mean())
            if (merit := min(alive(layer), in_range + 0.2)) > best:
                best, model, y = merit, draft, layer.y
            if best > 0.8:
                break
        x = y
    # Logits of a few thousand: most unsaturated, and every weight matters.
    scale = 4000 * 2**config.fc_frac / (2 * one * config.length**0.5)
    weights = rng.normal(0, np.clip(scale, 1, 64), model.fc_weight.shape)
    return replace(model, fc_weight=_integers(weights, WEIGHT_MIN, WEIGHT_MAX).char())


def wild_model(rng: Generator, config: Config) -> IntegerModel:
    """Weights of any size, to reach the rails."""
    return IntegerModel(
        config,
        conv_weight=corner_biased(rng, (config.layers, 3), 8).char(),
        conv_bias=corner_biased(rng, config.layers).short(),
        fc_weight=corner_biased(rng, (config.classes, config.length), 8).char(),
        fc_bias=corner_biased(rng, config.classes).short(),
    )


def _integers(values: np.typing.ArrayLike, low: int, high: int) -> Tensor:
    return torch.tensor(values).round().clamp(low, high).long()
