"""Logits to events."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from cee_model.labels import Event, Labels
from cee_model.topics import Topics, sentence_slices


@dataclass(frozen=True)
class Decoder:
    labels: Labels
    topics: Topics | None = None

    def with_settings(self, **settings: float) -> Self:
        return replace(self, labels=self.labels.model_copy(update=settings))

    def decode_all(self, texts: Sequence[str], logits: Tensor) -> list[list[Event]]:
        """The events of each text, from their logits end to end."""
        by_text = torch.split(logits, [len(text) for text in texts])
        return [self.decode(text, rows) for text, rows in zip(texts, by_text, strict=True)]

    def decode(self, text: str, logits: Tensor) -> list[Event]:
        """The events in float `[len(text), classes]`, in the text's order. Within a type, the best wins an overlap."""
        starts = [part.start for part in sentence_slices(text)]
        repeat_bar = _sigmoid(self.labels.threshold + self.labels.repeat_margin)
        events: list[Event] = []
        taken: set[tuple[int, str]] = set()
        reported: set[tuple[int, str]] = set()
        candidates = self._candidates(text, self.weigh([text], logits))
        for event in sorted(candidates, key=lambda event: -event.score):
            characters = {(offset, event.type) for offset in range(event.start, event.end)}
            topic = bisect_right(starts, event.start), event.type
            if taken.isdisjoint(characters) and (topic not in reported or event.score > repeat_bar):
                taken |= characters
                reported.add(topic)
                events.append(event)
        return sorted(events, key=lambda event: event.span)

    def weigh(self, texts: Sequence[str], logits: Tensor) -> Tensor:
        """The texts' logits, end to end, with the topic model's share added."""
        logits = logits.to(torch.float64, copy=True)
        if self.topics is not None and self.labels.topic_share:
            for text, rows in zip(texts, logits.split([len(text) for text in texts]), strict=True):
                for part in sentence_slices(text):
                    rows[part] += self.labels.topic_share * self.topics.log_chances(text[part]).repeat_interleave(2)
        return logits

    def _candidates(self, text: str, logits: Tensor) -> Iterator[Event]:
        labels, bar = self.labels, _sigmoid(self.labels.threshold)
        starts, ends = logits.sigmoid().reshape(len(text), len(labels.types), 2).unbind(-1)
        for start, kind in (starts > bar**2).nonzero().tolist():  # no end can lift a lower start over the bar
            opening = starts[start, kind].item()
            for end, closing in enumerate(ends[start : start + labels.longest_trigger, kind].tolist(), start + 1):
                if opening * closing > bar**2:
                    yield Event(labels.types[kind], text[start:end], start, end, math.sqrt(opening * closing))
                if closing > bar:
                    break  # reaching past a clear end would merge triggers that touch


def _sigmoid(logit: float) -> float:
    return torch.tensor(logit, dtype=torch.float64).sigmoid().item()
