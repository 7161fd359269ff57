"""The adapted encoder's vectors, on which the head is trained, quantized and chosen.

The network sees one character at a time, so it can train on a sample of characters.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import safetensors.torch
import torch
from pydantic import TypeAdapter
from torch import Tensor

from cee_model.corpus import Sentence
from cee_model.folder import EXAMPLES_FILE, TensorFile

DOUBTFUL_LOGIT = -5.0  # a character above this, in any class, is worth learning from
EASY_SHARE = 0.04  # of the other characters
FEWEST_EASY = 8192

_SENTENCES = TypeAdapter(list[Sentence])


@dataclass(frozen=True)
class Examples:
    vectors: Tensor  # bfloat16 [sampled training characters, width]
    targets: Tensor  # bool [sampled training characters, classes]
    weights: Tensor  # likewise: how far each target is trusted
    teacher: Tensor  # likewise: the logits of the linear head that the adapter was trained under
    dev_vectors: Tensor  # bfloat16 [characters, width]: all of `dev`, end to end
    dev_teacher: Tensor
    dev: Sequence[Sentence]

    def to_bytes(self) -> bytes:
        dev = torch.frombuffer(bytearray(_SENTENCES.dump_json(list(self.dev))), dtype=torch.uint8)
        return safetensors.torch.save(vars(self) | {"dev": dev})

    @classmethod
    def read(cls, folder: Path) -> Self:
        tensors = TensorFile(folder, EXAMPLES_FILE).group("")
        dev = _SENTENCES.validate_json(tensors.pop("dev").numpy().tobytes())
        return cls(**tensors, dev=dev)


def worth_learning(targets: Tensor, teacher: Tensor, corpus_characters: int) -> Tensor:
    """bool `[characters]`: every trigger, every near miss, and a random share of the rest."""
    share = max(EASY_SHARE, FEWEST_EASY / corpus_characters)
    return targets.any(1) | (teacher.amax(1) > DOUBTFUL_LOGIT) | (torch.rand(len(targets)) < share)


def random_batches(count: int, steps: int, size: int) -> list[Tensor]:
    """Indices for `steps` batches, which visit all `count` examples before they repeat one."""
    rounds = -(-steps * size // count)
    return list(torch.split(torch.cat([torch.randperm(count) for _ in range(rounds)]), size))[:steps]
