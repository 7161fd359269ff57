"""Trigger spans to classes and back.

Each event type has two classes: class 2k says that a trigger of type k starts at a character, and
class 2k+1 that one ends there. So a span may carry several types, and spans may touch.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, PositiveInt
from torch import Tensor


class Span(NamedTuple):
    """Offsets count code points, and the end is exclusive."""

    start: int
    end: int
    type: str


@dataclass(frozen=True)
class Event:
    type: str
    trigger: str
    start: int
    end: int
    score: float  # 0 to 1: the geometric mean of the start's and the end's sigmoids

    @property
    def span(self) -> Span:
        return Span(self.start, self.end, self.type)


class Labels(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    types: tuple[str, ...] = Field(min_length=1)
    longest_trigger: PositiveInt
    threshold: FiniteFloat = 0.0  # an event counts where its score is above the sigmoid of this

    @property
    def classes(self) -> int:
        return 2 * len(self.types)

    def targets(self, length: int, spans: Iterable[Span]) -> Tensor:
        """bool `[length, classes]`."""
        targets = torch.zeros(length, len(self.types), 2, dtype=torch.bool)
        for span in spans:
            kind = self.types.index(span.type)
            targets[span.start, kind, 0] = targets[span.end - 1, kind, 1] = True
        return targets.flatten(1)

    def decode_all(self, texts: Sequence[str], logits: Tensor) -> list[list[Event]]:
        """The events of each text, from their logits end to end."""
        by_text = torch.split(logits, [len(text) for text in texts])
        return [self.decode(text, rows) for text, rows in zip(texts, by_text, strict=True)]

    def decode(self, text: str, logits: Tensor) -> list[Event]:
        """The events in float `[len(text), classes]`, in the text's order. Within a type, the best wins an overlap."""
        events: list[Event] = []
        taken: set[tuple[int, str]] = set()
        for event in sorted(self._candidates(text, logits), key=lambda event: -event.score):
            characters = {(offset, event.type) for offset in range(event.start, event.end)}
            if taken.isdisjoint(characters):
                taken |= characters
                events.append(event)
        return sorted(events, key=lambda event: event.span)

    def _candidates(self, text: str, logits: Tensor) -> Iterator[Event]:
        starts, ends = logits.double().sigmoid().reshape(len(text), len(self.types), 2).unbind(-1)
        bar = torch.tensor(self.threshold, dtype=torch.float64).sigmoid().item()
        for start, kind in (starts > bar**2).nonzero().tolist():  # no end can lift a lower start over the bar
            opening = starts[start, kind].item()
            for end, closing in enumerate(ends[start : start + self.longest_trigger, kind].tolist(), start + 1):
                if opening * closing > bar**2:
                    yield Event(self.types[kind], text[start:end], start, end, math.sqrt(opening * closing))
                if closing > bar:
                    break  # reaching past a clear end would merge triggers that touch
