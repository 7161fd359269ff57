"""Which event types a sentence is likely to hold, by logistic regression on its characters and their pairs.

The network sees a trigger in its context, and this sees the sentence whole. They err differently.
"""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, embedding_bag, logsigmoid, normalize

from cee_model.corpus import Sentence
from cee_model.groups import type_groups

BUCKETS = 1 << 16
WEIGHT_DECAY = 1 / 60
ITERATIONS = 60
_SENTENCE = re.compile(r"[^。！？]+[。！？]*|[。！？]+")


def sentence_slices(text: str) -> list[slice]:
    """They cover the text, so that a long line is treated as its sentences would be."""
    return [slice(*found.span()) for found in _SENTENCE.finditer(text)]


class Topics(NamedTuple):
    rarity: Tensor  # float16 [BUCKETS]: the inverse document frequency
    weight: Tensor  # float16 [BUCKETS, types]
    bias: Tensor  # float16 [types]

    def log_chances(self, sentence: str) -> Tensor:
        """float32 `[types]`."""
        buckets = _buckets(sentence)
        return logsigmoid(_features(self.rarity, buckets) @ self.weight[buckets].float() + self.bias)


def train_topics(labelled: Sequence[Sentence], types: Sequence[str], by_group: bool = False) -> Topics:
    """With `by_group`, and types that fall into several groups, each type gets the chance of its group."""
    groups = type_groups(labelled, types)
    topic = dict(zip(types, groups if by_group and any(groups) else range(len(types)), strict=True))
    bags, present = [], []
    for line in labelled:
        for part in sentence_slices(line.text):
            bags.append(_buckets(line.text[part]))
            here = {topic[span.type] for span in line.spans if part.start <= span.start < part.stop}
            present.append([topic[kind] in here for kind in types])
    buckets, wanted = torch.cat(bags), torch.tensor(present).float()
    counts = torch.bincount(buckets, minlength=BUCKETS)
    rarity = ((torch.log((1 + len(bags)) / (1 + counts)) + 1) * (counts > 1)).half()
    features = torch.cat([_features(rarity, bag) for bag in bags])
    starts = torch.tensor([0, *map(len, bags[:-1])]).cumsum(0)

    weight, bias = torch.zeros(BUCKETS, len(types), requires_grad=True), torch.zeros(len(types), requires_grad=True)
    optimizer = torch.optim.LBFGS([weight, bias], max_iter=ITERATIONS, history_size=8, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = embedding_bag(buckets, weight, starts, mode="sum", per_sample_weights=features) + bias
        total = binary_cross_entropy_with_logits(logits, wanted, reduction="sum") + WEIGHT_DECAY * weight.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return Topics(rarity, weight.detach().half(), bias.detach().half())


def _buckets(sentence: str) -> Tensor:
    grams = {sentence[start : start + size] for size in (1, 2) for start in range(len(sentence))}
    return torch.tensor(sorted({zlib.crc32(gram.encode(errors="surrogatepass")) % BUCKETS for gram in grams}))


def _features(rarity: Tensor, buckets: Tensor) -> Tensor:
    return normalize(rarity[buckets].float(), dim=0)
