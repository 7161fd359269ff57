"""ACE 2005: a `.sgm` source, and beside it the `.apf.xml` that marks its triggers.

ACE's offsets count every character outside a tag, and its ends are inclusive.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from pathlib import Path

from cee_model.corpus.markup import attribute, place, read_xml
from cee_model.corpus.sentence import Document, Sentence
from cee_model.errors import InputError
from cee_model.support.lines import read_text
from cee_model.text.labels import Span

SOURCE, ANNOTATIONS = ".sgm", ".apf.xml"
COMPANIONS = (".ag.xml", ".tab")  # the same annotations in the forms of the annotators' tools
_TAG = re.compile(r"<[^<>]*>")
_SENTENCE_END = re.compile(r"[。！？]+[”’」』）]*")


def read_ace(path: Path, encoding: str) -> list[Document]:
    """`path` is either file of the pair."""
    runs = _TAG.split(read_text(_of_pair(path, SOURCE), encoding))
    text = "".join(runs)
    spans = set(_triggers(_of_pair(path, ANNOTATIONS), text, encoding))
    cuts = {0, *accumulate(map(len, runs)), *(found.end() for found in _SENTENCE_END.finditer(text))}
    cuts -= {inside for span in spans for inside in range(span.start + 1, span.end)}
    sentences = (_sentence(text, start, stop, spans) for start, stop in pairwise(sorted(cuts)))
    # What is all ASCII is the header: the document's name, kind and date.
    return [[sentence for sentence in sentences if sentence.spans or not sentence.text.isascii()]]


def one_for_each_document(files: Iterable[Path]) -> list[Path]:
    """The sources of these files. One that is missing is listed too, so that it is reported and not skipped."""
    sources: dict[str, Path] = {}
    for source in (_of_pair(file, SOURCE) for file in files):
        if (first := sources.setdefault(source.name.lower(), source)) != source:
            raise InputError(f"{source} repeats {first}; keep one annotation pass of each ACE document")
    return list(sources.values())


def _of_pair(path: Path, ending: str) -> Path:
    """The file of this pair that has `ending`, in either letter case."""
    own = SOURCE if path.name.lower().endswith(SOURCE) else ANNOTATIONS
    if own == ending:
        return path
    usual = path.with_name(path.name[: -len(own)] + ending)
    others = (other for other in path.parent.glob("*") if other.name.lower() == usual.name.lower())
    return usual if usual.exists() else next(others, usual)


def _triggers(path: Path, text: str, encoding: str) -> Iterator[Span]:
    for event in read_xml(path, encoding).iter("event"):
        kind = f"{attribute(event, 'TYPE')}:{attribute(event, 'SUBTYPE')}"
        for anchor in event.iterfind("event_mention/anchor/charseq"):
            first, last = attribute(anchor, "START"), attribute(anchor, "END")
            word = "".join((anchor.text or "").split())
            is_range = first.isdecimal() and last.isdecimal() and int(last) < len(text)
            if not (word and is_range and "".join(text[int(first) : int(last) + 1].split()) == word):
                raise InputError(f"{place(anchor)}: the trigger {word!r} is not at START={first!r} END={last!r}")
            yield Span(int(first), int(last) + 1, kind)


def _sentence(text: str, start: int, stop: int, spans: set[Span]) -> Sentence:
    """Sources wrap their lines anywhere, even inside a trigger, so white space is dropped."""
    kept = [offset for offset in range(start, stop) if not text[offset].isspace()]
    moved = (
        Span(bisect_left(kept, span.start), bisect_left(kept, span.end), span.type)
        for span in spans
        if start <= span.start < stop
    )
    return Sentence("".join(text[offset] for offset in kept), frozenset(moved))
