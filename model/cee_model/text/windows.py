"""Cut a sentence that is longer than the encoder can read into overlapping windows."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from cee_model.text.sentences import split_sentences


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


class Piece(NamedTuple):
    """A sentence or a window of one, in plain form."""

    text: str
    kept: slice  # of `text`
    characters: list[int]  # the numbers of those that are kept, through all texts end to end


def pieces(texts: Sequence[str], size: int) -> Iterator[Piece]:
    """All that an encoder reads of `texts`, if it sees `size` characters at once."""
    start = 0
    for text in texts:
        for plain, offsets in split_sentences(text):
            for seen, kept in windows(len(plain), size):
                yield Piece(plain[seen], kept, [start + offset for offset in offsets[seen][kept]])
        start += len(text)
