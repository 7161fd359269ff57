"""Weights, channels' constants and tables, as the engine's loads read them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from cee_host.cnn.descriptor import Layout
from cee_host.cnn.engine import Engine, ceil_div
from cee_host.layout import WORD
from cee_model.cnn.network import SEGMENTS, Lines

Entries = NDArray[np.int8]  # [tiles, steps, output channel, input channel]
Constants = Mapping[str, NDArray[np.int64]]  # some fields of cnn_pkg's channel_t, for each channel
T = TypeVar("T", bound=np.integer)

_CHANNEL_BITS = 128


@dataclass(frozen=True)
class Stored:
    """The addresses of some tiles' parameters."""

    weights: int
    constants: int


class Parameters:
    """Gives out addresses at once, and packs the values only when they are asked for."""

    def __init__(self, engine: Engine, layout: Layout) -> None:
        self.engine, self.layout, self.words = engine, layout, 0
        self._packers: list[Callable[[], bytes]] = []
        one = np.zeros((1, 1, engine.cu_num, engine.vec_size), np.int8)
        one[..., 0] = 1
        self.identity = self._add(engine.entry_words, lambda: self._entries(one))  # a depthwise weight of 1

    def image(self) -> list[bytes]:
        return [pack() for pack in self._packers]

    def table(self, lines: Lines) -> int:
        return self._add(
            SEGMENTS, lambda: self._channels({"base": lines.base.numpy(), "slope": lines.slope.numpy()}, 1)
        )

    def unweighted(self, tiles: int, constants: Callable[[], Constants]) -> Stored:
        return Stored(self.identity, self._add(tiles * self.engine.slot_words, lambda: self._slots(constants(), tiles)))

    def weighted(
        self, tiles: int, steps: int, entries: Callable[[], Entries], constants: Callable[[], Constants]
    ) -> Stored:
        def pack() -> bytes:
            weights, given = entries(), dict(constants())
            # The array adds each pair of weights' product to its sums.
            excess = np.einsum("tscp,tscp->tc", weights[..., ::2], weights[..., 1::2], dtype=np.int64)
            given["bias"] = given["bias"] - excess.ravel()[: len(given["bias"])]
            return self._entries(weights) + self._slots(given, tiles)

        words = tiles * steps * self.engine.entry_words
        start = self._add(words + tiles * self.engine.slot_words, pack)
        return Stored(start, start + words)

    def _add(self, words: int, pack: Callable[[], bytes]) -> int:
        self._packers.append(pack)
        self.words += words
        return self.words - words

    def _entries(self, entries: Entries) -> bytes:
        return _filled(entries.reshape(-1, self.engine.macs_per_cycle), 1, WORD).tobytes()

    def _slots(self, constants: Constants, tiles: int) -> bytes:
        whole = {name: _filled(values, 0, tiles * self.engine.cu_num) for name, values in constants.items()}
        return self._channels(whole, min(self.engine.vec_size, 4))

    def _channels(self, constants: Constants, each_word: int) -> bytes:
        count = len(next(iter(constants.values())))
        columns = [
            (constants.get(name, np.zeros(count, np.int64))[:, None] >> np.arange(width) & 1).astype(np.uint8)
            for name, width in reversed(self.layout.package.structs["channel_t"].items())
        ]
        words = _filled(np.hstack(columns), 1, _CHANNEL_BITS).reshape(-1, each_word * _CHANNEL_BITS)
        return np.packbits(_filled(words, 1, 8 * WORD), 1, "little").tobytes()


def dense_entries(weight: NDArray[np.int8], engine: Engine) -> Entries:
    """From [output channels, input channels, *kernel]. A window's steps go by row, column and vector."""
    weight = _filled(_filled(weight, 0, engine.cu_num), 1, engine.vec_size)
    split = weight.reshape(-1, engine.cu_num, weight.shape[1] // engine.vec_size, engine.vec_size, *weight.shape[2:])
    return split.transpose(0, 4, 5, 2, 1, 3).reshape(len(split), -1, engine.cu_num, engine.vec_size)


def depthwise_entries(weight: NDArray[np.int8], taps: int, engine: Engine) -> Entries:
    """From [channels, *kernel]. Each of a step's `taps` is the first weight of a pair."""
    weight = _filled(_filled(weight, 0, engine.cu_num), 2, taps)
    split = weight.reshape(len(weight) // engine.cu_num, engine.cu_num, -1, taps).transpose(0, 2, 1, 3)
    entries = np.zeros((*split.shape[:3], engine.vec_size), np.int8)
    entries[..., : 2 * taps : 2] = split
    return entries


def _filled(values: NDArray[T], axis: int, multiple: int) -> NDArray[T]:
    """With zeros at the end of that axis."""
    lacking = ceil_div(values.shape[axis], multiple) * multiple - values.shape[axis]
    return np.pad(values, [(0, lacking * (each == axis)) for each in range(values.ndim)]) if lacking else values
