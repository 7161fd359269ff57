"""Which reader a file or a folder gets. A new format is one more row of `FORMATS`."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cee_model.corpus import ace
from cee_model.corpus.bio import read_bio
from cee_model.corpus.cec import read_cec
from cee_model.corpus.json_records import read_json_records
from cee_model.corpus.sentence import UNTYPED, Document, Sentence
from cee_model.errors import InputError
from cee_model.support.files import files_under
from cee_model.support.lines import MAX_LINE


class Format(NamedTuple):
    name: str
    endings: tuple[str, ...]  # of its files' names, in lower case
    read: Callable[[Path, str], list[Document]]  # from a file and its encoding
    # Only formats with a file for each document. The others keep train and test side by side.
    by_folder: bool = False


ACE = Format("ACE", (ace.SOURCE, ace.ANNOTATIONS), ace.read_ace, by_folder=True)
BIO = Format("BIO", (".bio", ".bioes", ".bmes", ".conll"), read_bio)  # and a file with any other name
FORMATS = [
    ACE,
    Format("CEC", (".xml",), read_cec, by_folder=True),
    Format("JSON", (".json", ".jsonl", ".ndjson"), read_json_records),
    BIO,
]


def read_corpus(path: Path, encoding: str = "utf-8") -> list[Document]:
    """A file in the format that its name says, or a folder of documents. What is left out is said on standard error."""
    chosen, files = _documents_in(path) if path.is_dir() else (_format_of(path) or BIO, [path])
    documents, untyped = [], []
    for file in files:
        for document in filter(None, chosen.read(file, encoding)):
            if any(len(sentence.text) > MAX_LINE for sentence in document):
                raise InputError(f"{file}: a sentence is longer than {MAX_LINE:,} characters")
            untyped += [file for sentence in document for span in sentence.spans if span.type == UNTYPED]
            documents.append([_typed(sentence) for sentence in document])
    if not documents:
        raise InputError(f"{path}: no sentences")
    if untyped and not any(sentence.spans for document in documents for sentence in document):
        raise InputError(f"{path}: none of the triggers has a type")
    _left_out("trigger(s) with no type; the first is in", untyped)
    return documents


def _format_of(file: Path) -> Format | None:
    return next((known for known in FORMATS if file.name.lower().endswith(known.endings)), None)


def _documents_in(folder: Path) -> tuple[Format, list[Path]]:
    found: dict[Format | None, list[Path]] = {}
    for file in files_under(folder):
        if not file.name.lower().endswith(ace.COMPANIONS):
            found.setdefault(_format_of(file), []).append(file)
    formats = list(filter(None, found))
    if not any(known.by_folder for known in formats):
        raise InputError(f"{folder}: no CEC or ACE documents here; for JSON or BIO, name the file")
    if len(formats) > 1:
        examples = " and ".join(f"{known.name} ({found[known][0]})" for known in formats)
        raise InputError(f"{folder} mixes the formats {examples}; keep one format in a folder")
    (chosen,) = formats
    files = ace.one_for_each_document(found[chosen]) if chosen is ACE else found[chosen]
    _left_out(f"file(s) not ending in {' or '.join(chosen.endings)}; the first is", found.get(None, []))
    return chosen, files


def _typed(sentence: Sentence) -> Sentence:
    return replace(sentence, spans=frozenset(span for span in sentence.spans if span.type != UNTYPED))


def _left_out(what: str, files: list[Path]) -> None:
    if files:
        print(f"Left out {len(files):,} {what} {str(files[0])!r}.", file=sys.stderr)
