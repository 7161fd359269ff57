"""Labelled sentences, and the reader of FewFC's JSON Lines."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from cee_model.errors import InputError
from cee_model.labels import Span
from cee_model.validation import first_problem


@dataclass(frozen=True)
class Sentence:
    text: str
    spans: frozenset[Span]


class _Mention(BaseModel):
    word: str
    span: tuple[NonNegativeInt, NonNegativeInt]
    role: str = "trigger"


class _Event(BaseModel):
    """FewFC lists the trigger among `mentions`; CasEE's copy gives it a key of its own."""

    type: str
    mentions: list[_Mention] = []
    trigger: _Mention | None = None

    @property
    def triggers(self) -> list[_Mention]:
        return [self.trigger] if self.trigger else [m for m in self.mentions if m.role == "trigger"]


class _Record(BaseModel):
    content: str = Field(min_length=1)
    events: list[_Event]


def read_fewfc(path: Path) -> list[Sentence]:
    """Read FewFC in its own layout or in CasEE's."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 at byte {error.start}") from error
    sentences = [_sentence(line, f"{path}:{number}") for number, line in enumerate(lines, 1) if line.strip()]
    if not sentences:
        raise InputError(f"{path}: no sentences")
    return sentences


def _sentence(line: str, where: str) -> Sentence:
    try:
        record = _Record.model_validate_json(line)
    except ValidationError as error:
        raise InputError(f"{where}: {first_problem(error)}") from error
    spans = set()
    for event in record.events:
        for trigger in event.triggers:
            start, end = trigger.span
            if not start < end <= len(record.content) or record.content[start:end] != trigger.word:
                raise InputError(f"{where}: the trigger {trigger.word!r} is not at [{start}, {end})")
            spans.add(Span(start, end, event.type))
    return Sentence(record.content, frozenset(spans))
