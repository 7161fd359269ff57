"""BIO, BIOES and BMES: a character a line, its tag in the last column, and a blank line between sentences."""

import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from reprlib import repr as shorten
from statistics import mode
from typing import NamedTuple

from cee_model.corpus.sentence import Document, Sentence
from cee_model.errors import InputError
from cee_model.support.lines import Line, read_lines
from cee_model.text.labels import Span

_TAG = re.compile(r"O|[BIMES]-\S+")
_COLUMN = re.compile(r"[^ \t]+")
_MOST_TAGS = 2  # in a row: CoNLL has a second column of them

# What some files add to every character. Each has a pattern that gives it away, and one that keeps all but it.
_EXTRAS = {
    "a number before the character": (r"\s*\d+[ \t]+[^\x00-\x7f]", r"^\s*\d+[ \t](.)"),
    "a position after the character": (r"\s*[^\x00-\x7f]\d+[ \t]", r"^(\s*.)\d+(?=[ \t])"),
}


class _Row(NamedTuple):
    number: int
    token: str
    tag: str


def read_bio(path: Path, encoding: str) -> list[Document]:
    """Each sentence is a document of its own."""
    lines = [line for line in read_lines(path, encoding) if line.text.split()[:1] not in ([], ["-DOCSTART-"])]
    if not lines:
        return []
    lines = _without_extras(path, lines)
    width = mode(len(_COLUMN.findall(line.text)) for line in lines)
    rows = [_row(path, line, width) for line in lines]
    middles = (column for line in lines for column in line.text.split()[1:-1])
    if all(row.token.isascii() for row in rows) and not all(map(str.isascii, middles)):
        raise InputError(f"{path}: the characters are not in the first column; remove the columns before them")
    # The rows of a sentence have consecutive numbers.
    blocks = groupby(enumerate(rows), key=lambda entry: entry[1].number - entry[0])
    return [[_sentence(path, (row for _, row in block))] for _, block in blocks]


def _without_extras(path: Path, lines: list[Line]) -> list[Line]:
    """The whole file decides, since in one line a digit may well be text."""
    for name, (sign, extra) in _EXTRAS.items():
        if 2 * sum(bool(re.match(sign, text)) for _, text in lines) > len(lines):
            for number, text in lines:
                if not re.search(extra, text):
                    raise InputError(f"{path}:{number}: most lines have {name}, and this one does not")
            lines = [Line(number, re.sub(extra, r"\1", text)) for number, text in lines]
    return lines


def _row(path: Path, line: Line, width: int) -> _Row:
    """`width` is the file's usual number of columns."""
    columns = _COLUMN.findall(line.text.rstrip())
    if line.text[:1] in (" ", "\t") and len(columns) < max(width, 2):  # not indented: the character is a space
        columns.insert(0, " ")
    if len(columns) < 2 or not _TAG.fullmatch(columns[-1]):
        raise InputError(
            f"{path}:{line.number}: expected a character and then a tag such as O, B-type or I-type, "
            f"not {shorten(line.text)} (a file is read as BIO unless it ends in .json, .jsonl, .xml or .sgm)"
        )
    if sum(bool(_TAG.fullmatch(column)) for column in columns[1:]) > _MOST_TAGS:
        raise InputError(f"{path}:{line.number}: this line holds a whole sentence; give each character its own line")
    return _Row(line.number, columns[0], columns[-1])


def _sentence(path: Path, rows: Iterable[_Row]) -> Sentence:
    text, unfinished = "", None  # the type of a trigger that may go on
    spans: list[Span] = []
    for number, token, tag in rows:
        place, _, kind = tag.partition("-")
        start, text = len(text), text + token
        if place in "BS":
            spans.append(Span(start, len(text), kind))
        elif place in "IME":
            if kind != unfinished:
                raise InputError(f"{path}:{number}: this {place} tag does not continue a trigger of type {kind!r}")
            spans[-1] = spans[-1]._replace(end=len(text))
        unfinished = kind if place in "BIM" else None
    return Sentence(text, frozenset(spans))
