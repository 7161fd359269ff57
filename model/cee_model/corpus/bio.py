"""BIO: a character a line, its tag in the last column, and a blank line between sentences."""

import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from reprlib import repr as shorten

from cee_model.corpus.sentence import Document, Sentence
from cee_model.errors import InputError
from cee_model.labels import Span
from cee_model.lines import Line, read_lines

# The character itself may be a space.
_ROW = re.compile(r"(?P<token>\S+|\s)[ \t](?:.*[ \t])?(?:O|(?P<place>[BI])-(?P<type>\S+))\s*")


def read_bio(path: Path, encoding: str) -> list[Document]:
    """Each sentence is a document of its own."""
    lines = (line for line in read_lines(path, encoding) if not line.text.startswith("-DOCSTART-"))
    blocks = groupby(lines, key=lambda line: bool(line.text.strip()))
    return [[_sentence(path, rows)] for filled, rows in blocks if filled]


def _sentence(path: Path, rows: Iterable[Line]) -> Sentence:
    text = ""
    spans: list[Span] = []
    for number, line in rows:
        row = _ROW.fullmatch(line)
        if row is None:
            raise InputError(
                f"{path}:{number}: expected a character and then O, B-type or I-type, not {shorten(line)} "
                "(a file is read as BIO unless it ends in .json, .jsonl, .xml or .sgm)"
            )
        start, text = len(text), text + row["token"]
        if row["place"] == "B":
            spans.append(Span(start, len(text), row["type"]))
        elif row["place"] == "I":
            if not spans or (spans[-1].end, spans[-1].type) != (start, row["type"]):
                raise InputError(f"{path}:{number}: this I tag does not follow a B or I tag of type {row['type']!r}")
            spans[-1] = spans[-1]._replace(end=len(text))
    return Sentence(text, frozenset(spans))
