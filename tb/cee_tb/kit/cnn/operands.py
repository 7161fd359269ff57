"""Data that several of the arithmetic blocks' benches feed in: steps for the array, lines, tables and addresses."""

import random
from collections.abc import Collection
from dataclasses import dataclass

import torch
from numpy.random import Generator
from torch import Tensor

from cee_host.cnn.engine import Engine, constant
from cee_model.arithmetic import DATA_MAX, DATA_MIN, WEIGHT_MAX, WEIGHT_MIN
from cee_model.cnn.network import SEGMENTS, Lines
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import corner_biased

STEP_MODES = {
    "dense": {"depthwise": 0, "largest": 0},
    "depthwise": {"depthwise": 1, "largest": 0},
    "largest": {"depthwise": 1, "largest": 1},
}


def dot_stages(vec_size: int) -> int:
    return 2 + levels(vec_size)


def reduction_cycles(lanes: int) -> int:
    """What a pass leaves the row unit, from its last value until the next pass's settings come."""
    return levels(lanes) + constant("DIVIDER_STAGES") + 4


def levels(leaves: int) -> int:
    return leaves.bit_length() - 1


def step_weights(rng: Generator, mode: str, shape: tuple[int, int, int]) -> Tensor:
    """[entries, channels, vector]. A depthwise step uses the first of each pair, and a maximum just a weight of 1."""
    weights = corner_biased(rng, shape, 8)
    weights[0], weights[1] = WEIGHT_MIN, WEIGHT_MAX
    if mode == "largest":
        return torch.eye(1, shape[2], dtype=torch.long).expand(shape)
    if mode == "depthwise":
        weights[..., 1::2] = 0
    return weights


@dataclass(frozen=True)
class Steps:
    """A window's steps, and what the array holds after each."""

    vector: Tensor  # [steps, vector]
    own: Tensor  # [steps, taps, channels]
    sums: Tensor  # [steps, channels]
    excess: Tensor  # [steps]

    @classmethod
    def drawn(cls, rng: Generator, mode: str, weights: Tensor, fill: Tensor | None = None) -> "Steps":
        """`weights` are those of each step. `fill` takes the place of each random vector."""
        count, channels, size = weights.shape
        taps = Engine.sized(size, size).taps
        own = corner_biased(rng, (count, taps, channels))
        if mode == "largest" and rng.random() < 0.7:  # terms that differ only in their low bits
            own = own[:1] ^ torch.tensor(rng.integers(0, 2 ** rng.choice([1, 2, 3, 6, 10]), own.shape))
        x = (corner_biased(rng, (count, size)) if fill is None else fill.expand(count, size)) * (mode == "dense")
        excess = _paired(x).cumsum(0)
        if mode == "dense":
            return cls(x, own, ((weights * x[:, None]).sum(2) + _paired(weights)).cumsum(0) + excess[:, None], excess)
        terms = (weights[..., : 2 * taps : 2] * own.mT).sum(2)
        return cls(x, own, terms.cummax(0).values if mode == "largest" else terms.cumsum(0), excess)


def _paired(values: Tensor) -> Tensor:
    return (values[..., ::2] * values[..., 1::2]).sum(-1)


def random_lines(rng: Generator, shape: int | tuple[int, ...]) -> Lines:
    return Lines(corner_biased(rng, shape), corner_biased(rng, shape, 18))


def packed(lines: Lines) -> Tensor:
    return lines.slope << 16 | lines.base & DATA_MAX - DATA_MIN


def put_table(timetable: Timetable, slot: int, table: Lines) -> None:
    """Plans the load, and does not wait for it."""
    for segment, line in enumerate(packed(table).tolist()):
        timetable.drive(segment, put=1, put_place=slot * SEGMENTS + segment, put_line=line)


async def load_tables(timetable: Timetable) -> list[Lines]:
    """Fills each slot with random lines."""
    found = [random_lines(timetable.rng, SEGMENTS) for _ in range(constant("TABLE_SLOTS"))]
    for slot, table in enumerate(found):
        put_table(timetable, slot, table)
        await timetable.play()
    return found


def near_miss(used: Collection[int], depth: int) -> int:
    """An address that is not in use, but is one bit from one that is. Writing there shows a bit that is ignored."""
    while (address := random.choice([*used]) ^ 1 << random.randrange(levels(depth))) in used:
        pass
    return address
