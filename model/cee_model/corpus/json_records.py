"""JSON records in the layouts of FewFC, CasEE and DuEE. Each is a document of one sentence."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field, NonNegativeInt, StringConstraints, TypeAdapter, ValidationError

from cee_model.corpus.sentence import Document, Sentence
from cee_model.errors import InputError
from cee_model.support.lines import read_text
from cee_model.support.validation import first_problem
from cee_model.text.labels import Span

_Filled = Annotated[str, StringConstraints(min_length=1)]
_OBJECT = TypeAdapter(dict[str, Any])
_VALUE_START = re.compile(r"[^\s\ufeff]")  # files that were joined keep their BOMs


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
    text: _Filled = Field(validation_alias=AliasChoices("content", "text"))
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


def read_json_records(path: Path, encoding: str) -> list[Document]:
    """The records follow each other, on one line each or on several, or stand in an array."""
    documents = []
    for where, value in _values(path, read_text(path, encoding)):
        if isinstance(value, list):
            documents += [[_sentence(record, f"{where}: record {index}")] for index, record in enumerate(value, 1)]
        else:
            documents.append([_sentence(value, where)])
    return documents


def _values(path: Path, text: str) -> Iterator[tuple[str, object]]:
    """Each outermost value, after the file and line where it starts."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while found := _VALUE_START.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except ValueError as error:
            raise InputError(f"{path}:{line}: Invalid JSON: {error}") from error
        except RecursionError:
            raise InputError(f"{path}:{line}: the JSON is nested too deeply") from None
        yield f"{path}:{line}", value


def _sentence(value: object, where: str) -> Sentence:
    try:
        keys = _OBJECT.validate_python(value)
        is_duee = "event_list" in keys or ("text" in keys and "events" not in keys)
        record = _DuEeRecord.model_validate(keys) if is_duee else _FewFcRecord.model_validate(keys)
    except ValidationError as error:
        raise InputError(f"{where}: {first_problem(error)}") from error
    triggers = list(record.triggers(where))
    for word, (start, end, _) in triggers:
        if not 0 <= start < end <= len(record.text) or record.text[start:end] != word:
            raise InputError(f"{where}: the trigger {word!r} is not at [{start}, {end})")
    return Sentence(record.text, frozenset(span for _, span in triggers))
