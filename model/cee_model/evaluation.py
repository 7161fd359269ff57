"""Run a model over an encoded corpus, and score its logits."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from tqdm import tqdm

from cee_model.arithmetic import quantize
from cee_model.corpus import Sentence
from cee_model.labels import Labels
from cee_model.scoring import Score, score
from cee_model.text import TextModel
from cee_model.training import Head

CHUNK_TOKENS = 64  # few enough to stay in the processor's cache through all layers
THRESHOLDS = [quarter / 4 for quarter in range(-12, 13)]


@torch.no_grad()
def float_logits(head: Head, vectors: Tensor) -> Tensor:
    return torch.cat([head.network(head.projection(chunk.float())) for chunk in _chunks(vectors)])


def integer_logits(model: TextModel, vectors: Tensor) -> Tensor:
    """The integer model's logits, on the float model's scale."""
    frac = model.network.config.data_frac
    tokens = (quantize(model.project(chunk), frac).value for chunk in _chunks(vectors))
    logits: Tensor = torch.cat([model.network.logits(chunk) for chunk in tokens]) / 2**frac
    return logits


def score_logits(labels: Labels, sentences: Sequence[Sentence], logits: Tensor) -> Score:
    by_sentence = torch.split(logits, [len(sentence.text) for sentence in sentences])
    predicted = (
        {event.span for event in labels.decode(sentence.text, rows)}
        for sentence, rows in zip(sentences, by_sentence, strict=True)
    )
    return score(predicted, (sentence.spans for sentence in sentences))


def with_best_threshold(labels: Labels, sentences: Sequence[Sentence], logits: Tensor) -> Labels:
    """Sampling out non-triggers shifts the logits, so zero is not the best threshold."""
    candidates = (labels.model_copy(update={"threshold": threshold}) for threshold in THRESHOLDS)
    return max(candidates, key=lambda candidate: score_logits(candidate, sentences, logits).f1)


def _chunks(vectors: Tensor) -> Iterable[Tensor]:
    return tqdm(torch.split(vectors, CHUNK_TOKENS), desc="scoring", unit="chunk", leave=False)
