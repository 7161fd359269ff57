"""Cuts a list of places into a few evenly spaced runs, each of which one window can copy."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

MAX_PERIOD = 32  # the largest upsampling that is found


class Progression(NamedTuple):
    targets: range
    source: int | None  # None for zeros
    step: int  # of the source; it is not negative


def progressions(places: Sequence[int]) -> list[Progression]:
    """`places` gives each target's source, or -1 for a zero."""
    best = list(_runs(places, range(len(places))))
    for period in range(2, MAX_PERIOD + 1):
        if period < len(best):
            runs = [run for first in range(period) for run in _runs(places, range(first, len(places), period))]
            best = min(best, runs, key=len)
    return best


def _runs(places: Sequence[int], targets: range) -> Iterator[Progression]:
    sources, start = [places[target] for target in targets], 0
    while start < len(sources):
        zeros, end = sources[start] < 0, start + 1
        step = sources[end] - sources[start] if end < len(sources) else 0
        while end < len(sources) and (sources[end] < 0) == zeros and sources[end] - sources[end - 1] == step:
            end += 1
        run = targets[start:end]
        if zeros:
            yield Progression(run, None, 0)
        else:
            yield (
                Progression(run[::-1], sources[end - 1], -step) if step < 0 else Progression(run, sources[start], step)
            )
        start = end
