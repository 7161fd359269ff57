"""Score a model's logits against labelled sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from torch import Tensor

from cee_model.corpus import Sentence
from cee_model.decoding import Decoder
from cee_model.labels import Span
from cee_model.scoring import Score, score

THRESHOLDS = sorted((quarter / 4 for quarter in range(-12, 13)), key=abs)  # a tie goes to the one nearest zero
SETTINGS = {"topic_share": (0.0, 0.5, 1.0, 1.5, 2.0), "repeat_margin": (0.0, 0.5, 1.0, 2.0)}


class Evaluation(NamedTuple):
    classification: Score  # start, end and type are right
    identification: Score  # start and end are right
    by_type: dict[str, Score]


def evaluate(decoder: Decoder, sentences: Sequence[Sentence], logits: Tensor) -> Evaluation:
    """A labelled type that the model lacks counts as missed."""
    both = _predicted(decoder, sentences, logits), [set(sentence.spans) for sentence in sentences]
    types = sorted({span.type for side in both for spans in side for span in spans})
    return Evaluation(
        score(*both),
        score(*([{span[:2] for span in spans} for spans in side] for side in both)),
        {kind: score(*([{s for s in spans if s.type == kind} for spans in side] for side in both)) for kind in types},
    )


def score_logits(decoder: Decoder, sentences: Sequence[Sentence], logits: Tensor) -> Score:
    """Trigger classification alone."""
    return score(_predicted(decoder, sentences, logits), (sentence.spans for sentence in sentences))


def with_best_threshold(decoder: Decoder, sentences: Sequence[Sentence], logits: Tensor) -> Decoder:
    # The topics are slow to weigh, and the same at every threshold.
    weighed, bare = decoder.weigh([sentence.text for sentence in sentences], logits), Decoder(decoder.labels)
    best = _best((bare.with_settings(threshold=threshold) for threshold in THRESHOLDS), sentences, weighed)
    return replace(best, topics=decoder.topics)


def with_best_settings(decoder: Decoder, sentences: Sequence[Sentence], logits: Tensor) -> Decoder:
    """One setting after the other, each at its best threshold."""
    for name, values in SETTINGS.items():
        tried = [with_best_threshold(decoder.with_settings(**{name: value}), sentences, logits) for value in values]
        decoder = _best(tried, sentences, logits)
    return decoder


def _best(decoders: Iterable[Decoder], sentences: Sequence[Sentence], logits: Tensor) -> Decoder:
    return max(decoders, key=lambda decoder: score_logits(decoder, sentences, logits).f1)


def _predicted(decoder: Decoder, sentences: Sequence[Sentence], logits: Tensor) -> list[set[Span]]:
    found = decoder.decode_all([sentence.text for sentence in sentences], logits)
    return [{event.span for event in events} for events in found]
