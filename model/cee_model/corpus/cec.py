"""The Chinese Emergency Corpus: a trigger is a `Denoter` element inside a `Sentence`."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from cee_model.corpus.markup import place, read_xml
from cee_model.corpus.sentence import UNTYPED, Document, Sentence
from cee_model.errors import InputError
from cee_model.text.labels import Span

_SPACE = re.compile(r"\s+")


def read_cec(path: Path, encoding: str) -> list[Document]:
    root = read_xml(path, encoding)
    elements = list(root.iter("Sentence"))
    if not elements:
        raise InputError(f"{path}: no <Sentence> element, so this is not a CEC document")
    for inner in (inner for element in elements for inner in element.iterfind(".//Sentence")):
        raise InputError(f"{place(inner)}: this <Sentence> is inside another")
    inside = {denoter for element in elements for denoter in element.iter("Denoter")}
    for denoter in root.iter("Denoter"):
        if denoter not in inside:
            raise InputError(f"{place(denoter)}: this <Denoter> is outside every <Sentence>")
    return [[sentence for sentence in map(_sentence, elements) if sentence.text.strip()]]


def _sentence(element: Element) -> Sentence:
    spans: set[Span] = set()
    return Sentence(_append("", element, spans), frozenset(spans))


def _append(text: str, element: Element, spans: set[Span]) -> str:
    """`text` and then the element's text. Its triggers go into `spans`."""
    start = len(text)
    text += _unindented(element.text)
    for child in element:
        text = _append(text, child, spans) + _unindented(child.tail)
    if element.tag == "Denoter" and text[start:].strip():  # the corpus has one that is empty
        kind = element.get("type", "").strip() or UNTYPED
        spans.add(Span(len(text) - len(text[start:].lstrip()), len(text.rstrip()), kind))
    return text


def _unindented(text: str | None) -> str:
    return _SPACE.sub(lambda space: "" if "\n" in space[0] else space[0], text or "")
