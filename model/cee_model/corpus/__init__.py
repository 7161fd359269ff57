"""Labelled corpora."""

from cee_model.corpus.formats import read_corpus
from cee_model.corpus.sentence import Document, Sentence
from cee_model.corpus.split import hold_out, sentences_of

__all__ = ["Document", "Sentence", "hold_out", "read_corpus", "sentences_of"]
