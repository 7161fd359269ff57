"""Train the projection, the layers and the classifier on a frozen encoder's vectors.

The network sees one character at a time, so a batch is any set of characters.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import tqdm

from cee_model.arithmetic import Gate
from cee_model.corpus import Sentence
from cee_model.floating import FloatModel
from cee_model.labels import Labels


@dataclass(frozen=True)
class Recipe:
    length: int = 1024
    dilations: tuple[int, ...] = (1, 2, 4) * 8
    gate: Gate = "highway"
    epochs: int = 10
    batch_size: int = 128
    peak_rate: float = 1e-3
    dropout: float = 0.1
    easy_share: float = 0.04  # of the characters outside any trigger word, drawn anew for each epoch
    seed: int = 0


@dataclass(frozen=True)
class EncodedCorpus:
    sentences: Sequence[Sentence]
    vectors: Tensor  # [characters, encoder width], the sentences end to end


@dataclass(frozen=True)
class Head:
    """Everything that is trained, in floats."""

    projection: nn.Linear
    network: FloatModel


def labels_of(sentences: Sequence[Sentence]) -> Labels:
    spans = [span for sentence in sentences for span in sentence.spans]
    return Labels(
        types=tuple(sorted({span.type for span in spans})),
        longest_trigger=max(span.end - span.start for span in spans),
    )


def in_trigger_words(sentences: Sequence[Sentence]) -> Tensor:
    """bool `[characters]`: inside a word that is a trigger here or in another sentence."""
    words = {sentence.text[start:end] for sentence in sentences for start, end, _ in sentence.spans}
    text = "".join(sentence.text for sentence in sentences)
    inside = torch.zeros(len(text), dtype=torch.bool)
    for word in words:
        for found in re.finditer(f"(?={re.escape(word)})", text):
            inside[found.start() : found.start() + len(word)] = True
    return inside


def train_head(corpus: EncodedCorpus, labels: Labels, recipe: Recipe) -> Head:
    torch.manual_seed(recipe.seed)
    targets = torch.cat([labels.targets(len(sentence.text), sentence.spans) for sentence in corpus.sentences])
    batches = _batches(in_trigger_words(corpus.sentences), recipe)
    head = Head(
        nn.Linear(corpus.vectors.shape[1], recipe.length),
        FloatModel(recipe.length, recipe.dilations, recipe.gate, labels.classes),
    )
    stack = nn.Sequential(nn.Dropout(recipe.dropout), head.projection, head.network)
    optimizer = torch.optim.AdamW(stack.parameters(), recipe.peak_rate)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, recipe.peak_rate, len(batches), pct_start=0.1)
    progress = tqdm(batches, desc="training", unit="batch")
    for batch in progress:
        logits = stack(corpus.vectors[batch].float())
        loss = binary_cross_entropy_with_logits(logits, targets[batch].float())
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        schedule.step()
        progress.set_postfix(loss=f"{loss.item():.4f}", refresh=False)
    return head


def _batches(hard: Tensor, recipe: Recipe) -> list[Tensor]:
    """Character indices for all epochs: every hard character, and a share of the easy ones."""
    batches: list[Tensor] = []
    for _ in range(recipe.epochs):
        chosen = (hard | (torch.rand(len(hard)) < recipe.easy_share)).nonzero().flatten()
        batches += torch.split(chosen[torch.randperm(len(chosen))], recipe.batch_size)
    return batches
