"""Groups of event types that never share a sentence.

A corpus that was gathered topic by topic labels each sentence for one group alone. There, an unlabelled trigger of
another group is weak evidence that no such event is meant.
"""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from cee_model.corpus import Sentence


def type_groups(sentences: Iterable[Sentence], types: Sequence[str]) -> tuple[int, ...]:
    """Each type's group, numbered from 0. Types that share a sentence, directly or through others, share a group."""
    leaders = list(range(len(types)))
    for together in {frozenset(span.type for span in sentence.spans) for sentence in sentences}:
        joined = {leaders[types.index(kind)] for kind in together}
        leaders = [min(joined) if leader in joined else leader for leader in leaders]
    return tuple(map(sorted(set(leaders)).index, leaders))


def label_weights(sentences: Sequence[Sentence], types: Sequence[str], other: float) -> list[Tensor]:
    """`[characters, classes]` for each sentence: `other` outside the group of its events, if it has any, and else 1."""
    groups, weights = type_groups(sentences, types), []
    for sentence in sentences:
        own = {groups[types.index(span.type)] for span in sentence.spans}
        by_type = torch.tensor([other if own and group not in own else 1.0 for group in groups])
        weights.append(by_type.repeat_interleave(2).expand(len(sentence.text), -1))
    return weights
