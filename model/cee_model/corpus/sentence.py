"""What every corpus reader gives."""

from dataclasses import dataclass

from cee_model.labels import Span


@dataclass(frozen=True)
class Sentence:
    text: str
    spans: frozenset[Span]


Document = list[Sentence]
