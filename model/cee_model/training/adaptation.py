"""Adapt the encoder's top layers to a corpus with LoRA, under a linear head."""

import random
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

import torch
from peft.helpers import disable_input_dtype_casting
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from cee_model.corpus import Sentence
from cee_model.support.progress import progress
from cee_model.text.adapter import Adapter
from cee_model.text.encoder import Encoder, in_batches
from cee_model.text.labels import Labels
from cee_model.text.windows import windows
from cee_model.training.augmentation import augmented
from cee_model.training.checkpoint import Checkpoint
from cee_model.training.examples import Examples, worth_learning
from cee_model.training.loop import optimize
from cee_model.training.recipes import AdapterRecipe
from cee_model.training.samples import Sample, samples_of

PRIOR_LOGIT = -6.0  # triggers are rare, and a head that starts there wastes no steps on learning so


class Adapted(NamedTuple):
    adapter: dict[str, Tensor]  # float16
    examples: Examples


def adapt(
    encoder: Encoder,
    sentences: Sequence[Sentence],
    dev: Sequence[Sentence],
    labels: Labels,
    recipe: AdapterRecipe,
    checkpoints: Path,
    device: str = "cpu",
) -> Adapted:
    """Train `encoder` on `sentences`, and encode examples of them, and `dev`, with it. Work done is not redone."""
    corpus = [[(sentence.text, sorted(sentence.spans)) for sentence in part] for part in (sentences, dev)]
    checkpoint = Checkpoint(checkpoints, encoder.digest, corpus, astuple(recipe))
    if (tensors := checkpoint.read("adapted")) is None:
        tensors = _adapt(encoder, sentences, dev, labels, recipe, checkpoint, device)
        checkpoint.write("adapted", tensors)
    adapter = {name: tensors.pop(name) for name in list(tensors) if "lora_" in name}
    return Adapted(adapter, Examples(**tensors, dev=dev))


def _adapt(
    encoder: Encoder,
    sentences: Sequence[Sentence],
    dev: Sequence[Sentence],
    labels: Labels,
    recipe: AdapterRecipe,
    checkpoint: Checkpoint,
    device: str,
) -> dict[str, Tensor]:
    torch.manual_seed(recipe.seed)
    encoder.network.to(device, torch.bfloat16 if recipe.bfloat16 else torch.float32)
    adapter = Adapter(encoder, recipe.layers, recipe.rank)
    head = nn.Linear(encoder.width, labels.classes, device=device)
    nn.init.constant_(head.bias, PRIOR_LOGIT)
    samples, rng = samples_of(sentences, labels, recipe.other_group_weight), random.Random(recipe.seed)

    def new_epoch() -> list[list[Sample]]:
        mixed, size = augmented(samples, rng), encoder.window_size
        pieces = (sample.part(seen) for sample in mixed for seen, _ in windows(len(sample.text), size))
        return in_batches(pieces, lambda piece: len(piece.text), recipe.batch_characters)

    def precision() -> torch.autocast:
        return torch.autocast(device, enabled=recipe.bfloat16, dtype=torch.bfloat16)

    def forward(batch: Sequence[Sample]) -> dict[str, Tensor]:
        texts, targets, weights = zip(*batch, strict=True)
        with precision():
            vectors = torch.cat(encoder.run(texts)).float()
        labelled = {"targets": torch.cat(targets).to(device), "weights": torch.cat(weights).to(vectors)}
        return {"vectors": vectors.bfloat16(), "teacher": head(vectors), **labelled}

    def loss_of(batch: Sequence[Sample]) -> Tensor:
        rows = forward(batch)
        losses = binary_cross_entropy_with_logits(rows["teacher"], rows["targets"].float(), reduction="none")
        return (losses * rows["weights"]).sum() / recipe.batch_characters

    with disable_input_dtype_casting(adapter):
        batches = [batch for _ in range(recipe.epochs) for batch in new_epoch()]
        optimize(nn.ModuleList([adapter, head]), batches, loss_of, recipe.peak_rate, "adapting", checkpoint)
        with torch.no_grad():
            torch.manual_seed(recipe.seed)
            kept, characters = [], sum(len(sample.text) for sample in samples)
            for batch in progress(new_epoch(), "encoding the corpus"):
                rows = {name: values.cpu() for name, values in forward(batch).items()}
                chosen = worth_learning(rows["targets"], rows["teacher"], characters)
                kept.append({name: values[chosen] for name, values in rows.items()})
            with precision():
                dev_vectors = torch.cat(encoder.encode([sentence.text for sentence in dev], "encoding dev"))
            encoded_dev = {"dev_vectors": dev_vectors.bfloat16(), "dev_teacher": head.cpu()(dev_vectors)}
    return adapter.weights() | {name: torch.cat([rows[name] for rows in kept]) for name in kept[0]} | encoded_dev
