"""Bytes to numbered lines: the one place where a BOM, line ends and encodings are dealt with."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cee_model.errors import InputError

MAX_LINE = 100_000  # characters
READ_BYTES = 1 << 15
_UNDECODED = re.compile("[\ud800-\udfff]")


class Line(NamedTuple):
    number: int  # from 1
    text: str


def line_batches(stream: io.BufferedIOBase, name: str, encoding: str) -> Iterator[list[Line]]:
    """The lines that have arrived so far, a batch at a time, so that a slow writer is answered at once."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("surrogateescape"), translate=True)
    number, rest, ended = 1, "", False
    while not ended:
        data = stream.read1(READ_BYTES)
        ended = not data
        try:
            texts = (rest + decoder.decode(data, final=ended)).split("\n")
        except UnicodeError as error:
            raise _wrong_encoding(name, encoding) from error
        lines = [Line(index, text) for index, text in enumerate(texts, number)]
        if number == 1:
            lines[0] = Line(1, texts[0].removeprefix("\ufeff"))
        for line in lines:
            if _UNDECODED.search(line.text):
                raise _wrong_encoding(f"{name}:{line.number}", encoding)
            if len(line.text) > MAX_LINE:
                raise InputError(f"{name}:{line.number}: the line is longer than {MAX_LINE:,} characters")
        if not ended:
            number, rest = lines.pop()
        yield lines


def read_lines(path: Path, encoding: str) -> Iterator[Line]:
    try:
        with path.open("rb") as stream:
            for batch in line_batches(stream, str(path), encoding):
                yield from batch
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_text(path: Path, encoding: str) -> str:
    """The whole file, for formats in which a line may be of any length."""
    try:
        text = path.read_text(encoding, "surrogateescape")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise _wrong_encoding(str(path), encoding) from error
    if undecoded := _UNDECODED.search(text):
        number = text.count("\n", 0, undecoded.start()) + 1
        raise _wrong_encoding(f"{path}:{number}", encoding)
    return text.removeprefix("\ufeff")


def _wrong_encoding(where: str, encoding: str) -> InputError:
    return InputError(f"{where}: not {encoding} text; name its encoding, as in --encoding gbk or --encoding utf-16")
