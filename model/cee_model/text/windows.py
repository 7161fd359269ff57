"""Cut a sentence that is longer than the encoder can read into overlapping windows."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple


class Window(NamedTuple):
    """The characters that the encoder sees at once, and those of them whose vectors are kept."""

    seen: slice  # of the sentence
    kept: slice  # of the window


def windows(length: int, size: int) -> Iterator[Window]:
    """Cover `length` characters in windows that overlap by half, and hand over in mid-overlap."""
    last = max(length - size, 0)
    starts = [*range(0, last, max(size // 2, 1)), last]
    handovers = [0, *((start + size + following) // 2 for start, following in pairwise(starts)), length]
    for start, (first, stop) in zip(starts, pairwise(handovers), strict=True):
        yield Window(slice(start, start + size), slice(first - start, stop - start))
