"""Adapt the encoder's top layers to a corpus with LoRA, under a linear head.

The lower layers are frozen, so they run once and not in every epoch.
"""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

import torch
from peft.helpers import disable_input_dtype_casting
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from cee_model.checkpoint import Checkpoint
from cee_model.corpus import Sentence
from cee_model.descent import descend
from cee_model.encoder import Encoder, Piece, like_lengths
from cee_model.groups import label_weights
from cee_model.labels import Labels
from cee_model.progress import progress
from cee_model.recipes import AdapterRecipe

PRIOR_LOGIT = -6.0  # triggers are rare, and a head that starts there wastes no steps on learning so
LENGTH_JITTER = 6  # characters; varies which sentences share a batch


class Adapted(NamedTuple):
    adapter: dict[str, Tensor]  # float16
    vectors: Tensor  # bfloat16 [characters, width]: the training texts end to end, and then the other texts
    head_weight: Tensor  # [classes, width]
    head_bias: Tensor


def adapt(
    encoder_name: str,
    sentences: Sequence[Sentence],
    other_texts: Sequence[str],
    labels: Labels,
    recipe: AdapterRecipe,
    checkpoints: Path,
    device: str = "cpu",
) -> Adapted:
    """Train on `sentences`, and encode them and `other_texts` with the result. Work already done is not redone."""
    labelled = [(sentence.text, sorted(sentence.spans)) for sentence in sentences]
    checkpoint = Checkpoint(checkpoints, encoder_name, labelled, list(other_texts), astuple(recipe))
    if (stored := checkpoint.read("adapted")) is not None:
        return Adapted({name: stored.pop(name) for name in list(stored) if "lora_" in name}, **stored)
    done = _adapt(Encoder(encoder_name, device), sentences, other_texts, labels, recipe, checkpoint)
    tensors = done._asdict()
    checkpoint.write("adapted", tensors.pop("adapter") | tensors)
    return done


def _adapt(
    encoder: Encoder,
    sentences: Sequence[Sentence],
    other_texts: Sequence[str],
    labels: Labels,
    recipe: AdapterRecipe,
    checkpoint: Checkpoint,
) -> Adapted:
    torch.manual_seed(recipe.seed)
    dtype = torch.bfloat16 if recipe.bfloat16 else torch.float32
    encoder.to(dtype)
    encoder.add_adapter(recipe.layers, recipe.rank)
    head = nn.Linear(encoder.width, labels.classes, device=encoder.device)
    nn.init.constant_(head.bias, PRIOR_LOGIT)

    pieces = encoder.pieces([sentence.text for sentence in sentences] + list(other_texts))
    targets = [labels.targets(len(sentence.text), sentence.spans) for sentence in sentences]
    weights = label_weights(sentences, labels.types, recipe.other_group_weight)
    trained = [piece for piece in pieces if piece.owner < len(sentences)]
    batches = [batch for _ in range(recipe.epochs) for batch in _shuffled(trained, recipe.batch_characters)]

    states: dict[Piece, Tensor] = {}
    for batch in progress(like_lengths(pieces), "frozen layers"):
        states.update(zip(batch, (rows.bfloat16().cpu() for rows in encoder.lower(batch)), strict=True))

    def vectors_of(batch: Sequence[Piece]) -> list[Tensor]:
        with torch.autocast(encoder.device.type, enabled=recipe.bfloat16, dtype=torch.bfloat16):
            return encoder.upper(batch, [states[piece] for piece in batch])

    def loss_of(batch: Sequence[Piece]) -> Tensor:
        logits = head(torch.cat(vectors_of(batch)).float())
        wanted, weight = (_kept_rows(batch, by_text).to(logits) for by_text in (targets, weights))
        return binary_cross_entropy_with_logits(logits, wanted, weight, reduction="sum") / recipe.batch_characters

    with disable_input_dtype_casting(encoder.top):
        trainable = nn.ModuleDict({"top": encoder.top, "head": head})
        descend(trainable, batches, loss_of, recipe.peak_rate, "adapting", checkpoint)
        with torch.no_grad():
            for batch in progress(like_lengths(pieces), "adapted layers"):
                states.update(zip(batch, (rows.bfloat16().cpu() for rows in vectors_of(batch)), strict=True))
    vectors = torch.cat([states[piece] for piece in pieces])
    return Adapted(encoder.adapter(), vectors, head.weight.detach().cpu(), head.bias.detach().cpu())


def _kept_rows(batch: Sequence[Piece], by_text: Sequence[Tensor]) -> Tensor:
    return torch.cat([by_text[piece.owner][piece.start : piece.stop] for piece in batch])


def _shuffled(pieces: Sequence[Piece], characters: int) -> list[list[Piece]]:
    jitter = (LENGTH_JITTER * torch.rand(len(pieces))).tolist()
    batches = like_lengths(pieces, characters, jitter)
    return [batches[index] for index in torch.randperm(len(batches))]
