"""Score a model's logits against labelled sentences."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from cee_model.corpus import Sentence
from cee_model.labels import Labels, Span
from cee_model.scoring import Score, score

THRESHOLDS = sorted((quarter / 4 for quarter in range(-12, 13)), key=abs)  # a tie goes to the one nearest zero


class Evaluation(NamedTuple):
    classification: Score  # start, end and type are right
    identification: Score  # start and end are right
    by_type: dict[str, Score]


def evaluate(labels: Labels, sentences: Sequence[Sentence], logits: Tensor) -> Evaluation:
    """A labelled type that the model lacks counts as missed."""
    both = _predicted(labels, sentences, logits), [set(sentence.spans) for sentence in sentences]
    types = sorted({span.type for side in both for spans in side for span in spans})
    return Evaluation(
        score(*both),
        score(*([{span[:2] for span in spans} for spans in side] for side in both)),
        {kind: score(*([{s for s in spans if s.type == kind} for spans in side] for side in both)) for kind in types},
    )


def score_logits(labels: Labels, sentences: Sequence[Sentence], logits: Tensor) -> Score:
    """Trigger classification alone."""
    return score(_predicted(labels, sentences, logits), (sentence.spans for sentence in sentences))


def with_best_threshold(labels: Labels, sentences: Sequence[Sentence], logits: Tensor) -> Labels:
    candidates = (labels.model_copy(update={"threshold": threshold}) for threshold in THRESHOLDS)
    return max(candidates, key=lambda candidate: score_logits(candidate, sentences, logits).f1)


def _predicted(labels: Labels, sentences: Sequence[Sentence], logits: Tensor) -> list[set[Span]]:
    found = labels.decode_all([sentence.text for sentence in sentences], logits)
    return [{event.span for event in events} for events in found]
