"""Trigger spans to classes and back.

Each event type has two classes: class 2k says that a trigger of type k starts at a character, and
class 2k+1 that one ends there. So a span may carry several types, and spans may touch.
"""

from collections.abc import Iterable, Sequence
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
    threshold: FiniteFloat = 0.0  # a start or an end counts where its logit is above this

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
        """The events in float `[len(text), classes]`, in the order of the text.

        A start takes the nearest end of its type. Of starts that take the same end, the best is kept.
        """
        starts, ends = logits.reshape(len(text), len(self.types), 2).unbind(-1)
        best: dict[tuple[int, int], Event] = {}
        for start, kind in (starts > self.threshold).nonzero().tolist():
            in_reach = (ends[start : start + self.longest_trigger, kind] > self.threshold).nonzero()
            if len(in_reach) == 0:
                continue
            end = start + int(in_reach[0]) + 1
            score = float((starts[start, kind].sigmoid() * ends[end - 1, kind].sigmoid()).sqrt())
            if (end, kind) not in best or score > best[end, kind].score:
                best[end, kind] = Event(self.types[kind], text[start:end], start, end, score)
        return sorted(best.values(), key=lambda event: event.span)
