"""Labelled sentences as the encoder is trained on them: plain text, with a target and a weight for each class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from cee_model.corpus import Sentence
from cee_model.text.labels import Labels, Span
from cee_model.text.sentences import split_sentences
from cee_model.training.groups import unlabelled_types


class Sample(NamedTuple):
    text: str
    targets: Tensor  # bool [characters, classes]
    weights: Tensor  # float16, likewise: how much each target counts in the loss

    def part(self, characters: slice) -> "Sample":
        return Sample(self.text[characters], self.targets[characters], self.weights[characters])


def samples_of(sentences: Sequence[Sentence], labels: Labels, other_group_weight: float) -> list[Sample]:
    """A word that triggers a type elsewhere teaches nothing where that type was not labelled.

    If the word is labelled with another type, its event is found either way, so it counts by `other_group_weight`.
    """
    words = defaultdict(set)
    for sentence in sentences:
        for start, end, kind in sentence.spans:
            words[kind].add(sentence.text[start:end])
    samples = []
    for sentence in sentences:
        text, types = sentence.text, unlabelled_types(sentence, labels.groups)
        targets = labels.targets(len(text), sentence.spans)
        unknown = labels.targets(len(text), (span for kind in types for span in _mentions(text, words[kind], kind)))
        weights = torch.where(unknown, other_group_weight * targets.any(1, keepdim=True), 1.0).half()
        samples += [Sample(plain, targets[offsets], weights[offsets]) for plain, offsets in split_sentences(text)]
    return samples


def _mentions(text: str, words: set[str], kind: str) -> Iterator[Span]:
    for word in words:
        start = -1
        while (start := text.find(word, start + 1)) >= 0:
            yield Span(start, start + len(word), kind)
