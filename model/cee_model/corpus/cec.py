"""The Chinese Emergency Corpus: a trigger is a `Denoter` element inside a `Sentence`."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from cee_model.corpus.markup import attribute, place, read_xml
from cee_model.corpus.sentence import Document, Sentence
from cee_model.errors import InputError
from cee_model.labels import Span

_INDENTATION = re.compile(r"\s*\n\s*")


def read_cec(path: Path, encoding: str) -> Document:
    root = read_xml(path, encoding)
    elements = list(root.iter("Sentence"))
    if not elements:
        raise InputError(f"{path}: no <Sentence> element, so this is not a CEC document")
    inside = {denoter for element in elements for denoter in element.iter("Denoter")}
    for denoter in root.iter("Denoter"):
        if denoter not in inside:
            raise InputError(f"{place(denoter)}: this <Denoter> is outside every <Sentence>")
    return [sentence for sentence in map(_sentence, elements) if sentence.text.strip()]


def _sentence(element: Element) -> Sentence:
    spans: set[Span] = set()
    return Sentence(_append("", element, spans), frozenset(spans))


def _append(text: str, element: Element, spans: set[Span]) -> str:
    """`text` and then the element's text. Its triggers go into `spans`."""
    start = len(text)
    text += _INDENTATION.sub("", element.text or "")
    for child in element:
        text = _append(text, child, spans) + _INDENTATION.sub("", child.tail or "")
    if element.tag == "Denoter" and text[start:].strip():  # the corpus has one that is empty
        spans.add(Span(len(text) - len(text[start:].lstrip()), len(text.rstrip()), attribute(element, "type")))
    return text
