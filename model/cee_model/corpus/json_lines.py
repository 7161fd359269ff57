"""JSON Lines in the layouts of FewFC, CasEE and DuEE. Each record is a document of one sentence."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeInt, StringConstraints, TypeAdapter, ValidationError

from cee_model.corpus.sentence import Document, Sentence
from cee_model.errors import InputError
from cee_model.labels import Span
from cee_model.lines import read_lines
from cee_model.validation import first_problem

_Filled = Annotated[str, StringConstraints(min_length=1)]
_OBJECT = TypeAdapter(dict[str, Any])


class _Mention(BaseModel):
    word: str
    span: tuple[int, int]
    role: str = "trigger"


class _FewFcEvent(BaseModel):
    """FewFC lists the trigger among `mentions`; CasEE's copy gives it a key of its own."""

    type: _Filled
    mentions: list[_Mention] = []
    trigger: _Mention | None = None


class _FewFcRecord(BaseModel):
    text: _Filled = Field(alias="content")
    events: list[_FewFcEvent]

    def triggers(self, where: str) -> Iterator[tuple[str, Span]]:
        for event in self.events:
            found = [event.trigger] if event.trigger else [m for m in event.mentions if m.role == "trigger"]
            if not found:
                raise InputError(f"{where}: the event {event.type!r} has no trigger")
            yield from ((mention.word, Span(*mention.span, event.type)) for mention in found)


class _DuEeEvent(BaseModel):
    event_type: _Filled
    trigger: str
    trigger_start_index: NonNegativeInt


class _DuEeRecord(BaseModel):
    text: _Filled
    event_list: list[_DuEeEvent]

    def triggers(self, where: str) -> Iterator[tuple[str, Span]]:
        for event in self.event_list:
            start = event.trigger_start_index
            yield event.trigger, Span(start, start + len(event.trigger), event.event_type)


def read_json_lines(path: Path, encoding: str) -> list[Document]:
    return [[_sentence(line, f"{path}:{number}")] for number, line in read_lines(path, encoding) if line.strip()]


def _sentence(line: str, where: str) -> Sentence:
    try:
        keys = _OBJECT.validate_json(line)
        record = _DuEeRecord.model_validate(keys) if "text" in keys else _FewFcRecord.model_validate(keys)
    except ValidationError as error:
        raise InputError(f"{where}: {first_problem(error)}") from error
    triggers = list(record.triggers(where))
    for word, (start, end, _) in triggers:
        if not 0 <= start < end <= len(record.text) or record.text[start:end] != word:
            raise InputError(f"{where}: the trigger {word!r} is not at [{start}, {end})")
    return Sentence(record.text, frozenset(span for _, span in triggers))
