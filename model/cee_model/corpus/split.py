"""Documents as lists of sentences: all of them, or with some held out."""

from collections.abc import Iterable, Sequence

from cee_model.corpus.sentence import Document, Sentence
from cee_model.errors import InputError

HOLD_OUT_EVERY = 10


def sentences_of(documents: Iterable[Document]) -> list[Sentence]:
    return [sentence for document in documents for sentence in document]


def hold_out(documents: Sequence[Document]) -> tuple[list[Sentence], list[Sentence]]:
    """Train and dev. Whole documents are held out, since a document's sentences resemble each other."""
    if len(documents) < 2:
        raise InputError("one document is too few to hold some out; give --dev")
    kept = (document for index, document in enumerate(documents) if index % HOLD_OUT_EVERY)
    return sentences_of(kept), sentences_of(documents[::HOLD_OUT_EVERY])
