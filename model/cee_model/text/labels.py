"""Trigger spans to classes.

Each event type has two classes: class 2k says that a trigger of type k starts at a character, and
class 2k+1 that one ends there. So a span may carry several types, and spans may touch.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, PositiveInt, model_validator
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
    groups: tuple[tuple[str, ...], ...] = ()  # of types, if the corpus labelled each sentence for one group only

    @model_validator(mode="before")
    @classmethod
    def _without_sentence_weighting(cls, keys: Any) -> Any:
        """Folders of release 0.1.0 hold two settings that could hide an event behind another."""
        retired = ("topic_share", "repeat_margin")
        return {name: value for name, value in keys.items() if name not in retired} if isinstance(keys, dict) else keys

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
