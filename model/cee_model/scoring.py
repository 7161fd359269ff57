"""Trigger classification: a prediction is right when its start, end and type all are."""

from collections.abc import Iterable, Set
from typing import NamedTuple

from cee_model.labels import Span


class Score(NamedTuple):
    """Micro-averaged, in percent."""

    precision: float
    recall: float
    f1: float


def score(predicted: Iterable[Set[Span]], labelled: Iterable[Set[Span]]) -> Score:
    """Compare the two sentence by sentence."""
    right = found = wanted = 0
    for guess, truth in zip(predicted, labelled, strict=True):
        right += len(guess & truth)
        found += len(guess)
        wanted += len(truth)
    return Score(_percent(right, found), _percent(right, wanted), _percent(2 * right, found + wanted))


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
