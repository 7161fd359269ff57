"""Nested loops, as the references of the blocks that walk them. Every list begins at the innermost loop."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence


def random_counts(loops: int, bits: int, steps: int = 40) -> list[int]:
    """Of at most so many steps in all."""
    counts = [1] * loops
    for loop in random.sample(range(loops), loops):
        counts[loop] = min(random.randint(1, random.choice([2, 3, steps])), steps // math.prod(counts), 1 << bits)
    return counts


def long_counts(loops: int, bits: int) -> Iterator[list[int]]:
    """Each bit of each count in turn, with nothing inside that loop: it ends at once if the bit is lost."""
    for loop, bit in itertools.product(range(loops), range(bits)):
        yield [1 + ((each == loop) << bit) for each in range(loops)]


def indices(counts: Sequence[int]) -> Iterator[list[int]]:
    weights = [math.prod(counts[:loop]) for loop in range(len(counts))]
    for step in range(math.prod(counts)):
        yield [step // weight % count for weight, count in zip(weights, counts, strict=True)]


def ends(index: Sequence[int], counts: Sequence[int]) -> list[bool]:
    """For each loop, whether this step is the last of it and of all inside it."""
    return list(itertools.accumulate((at == count - 1 for at, count in zip(index, counts, strict=True)), min))


def offset(index: Sequence[int], strides: Sequence[int]) -> int:
    return sum(at * stride for at, stride in zip(index, strides, strict=True))


def random_strides(loops: int, bits: int) -> list[int]:
    return [random.getrandbits(bits) for _ in range(loops)]
