"""Score a model's logits against labelled sentences."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from cee_model.corpus import Sentence
from cee_model.text.decoding import decode_all
from cee_model.text.labels import Labels, Span
from cee_model.training.groups import Groups, type_groups, unlabelled_types
from cee_model.training.scoring import Score, score

THRESHOLDS = sorted((quarter / 4 for quarter in range(-12, 13)), key=abs)  # a tie goes to the one nearest zero


class Evaluation(NamedTuple):
    classification: Score  # start, end and type are right
    identification: Score  # start and end are right
    labelled_groups: Score | None  # classification, on each sentence's own group, if the types fall into several
    by_type: dict[str, Score]


def evaluate(labels: Labels, sentences: Sequence[Sentence], logits: Tensor) -> Evaluation:
    """A labelled type that the model lacks counts as missed."""
    predicted = _predicted(labels, sentences, logits)
    both = predicted, [set(sentence.spans) for sentence in sentences]
    labelled = {span.type for sentence in sentences for span in sentence.spans}
    types = sorted(labelled | {span.type for spans in predicted for span in spans})
    groups = type_groups(sentences, labels.groups)
    grouped = any(unlabelled_types(sentence, groups) & labelled for sentence in sentences)
    return Evaluation(
        score(*both),
        score(*([{span[:2] for span in spans} for spans in side] for side in both)),
        _score_in_groups(predicted, sentences, groups) if grouped else None,
        {kind: score(*([{s for s in spans if s.type == kind} for spans in side] for side in both)) for kind in types},
    )


def score_logits(labels: Labels, sentences: Sequence[Sentence], logits: Tensor) -> Score:
    """What training chooses by: classification, on the labelled groups if the model has groups."""
    return _score_in_groups(_predicted(labels, sentences, logits), sentences, labels.groups)


def with_best_threshold(labels: Labels, sentences: Sequence[Sentence], logits: Tensor) -> Labels:
    tried = (labels.model_copy(update={"threshold": threshold}) for threshold in THRESHOLDS)
    return max(tried, key=lambda labels: score_logits(labels, sentences, logits).f1)


def _score_in_groups(predicted: list[set[Span]], sentences: Sequence[Sentence], groups: Groups) -> Score:
    judged = []
    for spans, sentence in zip(predicted, sentences, strict=True):
        unknown = unlabelled_types(sentence, groups)
        judged.append({span for span in spans if span.type not in unknown})
    return score(judged, (sentence.spans for sentence in sentences))


def _predicted(labels: Labels, sentences: Sequence[Sentence], logits: Tensor) -> list[set[Span]]:
    found = decode_all(labels, [sentence.text for sentence in sentences], logits)
    return [{event.span for event in events} for events in found]
