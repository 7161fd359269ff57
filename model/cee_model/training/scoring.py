"""Precision, recall and F1 over sets of triggers."""

from collections.abc import Hashable, Iterable, Set
from typing import NamedTuple


class Score(NamedTuple):
    """Micro-averaged, in percent."""

    precision: float
    recall: float
    f1: float
    labelled: int


def score(predicted: Iterable[Set[Hashable]], labelled: Iterable[Set[Hashable]]) -> Score:
    """Compare the two sentence by sentence."""
    right = found = wanted = 0
    for guess, truth in zip(predicted, labelled, strict=True):
        right += len(guess & truth)
        found += len(guess)
        wanted += len(truth)
    return Score(_percent(right, found), _percent(right, wanted), _percent(2 * right, found + wanted), wanted)


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
