"""What every corpus reader gives."""

from dataclasses import dataclass

from cee_model.text.labels import Span

UNTYPED = ""  # the type that a reader gives a trigger with none; `read_corpus` counts those and leaves them out


@dataclass(frozen=True)
class Sentence:
    text: str
    spans: frozenset[Span]


Document = list[Sentence]
