"""From labelled sentences to a model that the hardware runs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from cee_model.calibration import CALIBRATION_TOKENS, calibrate, to_integer
from cee_model.config import MAX_CLASSES
from cee_model.corpus import Sentence
from cee_model.errors import InputError
from cee_model.folder import check_destination
from cee_model.text import TextModel, save_text_model
from cee_model.text.encoder import Encoder
from cee_model.text.front_end import AdapterShape, FrontEnd
from cee_model.text.labels import Labels
from cee_model.text.model import CHUNK_TOKENS, in_chunks
from cee_model.training.adaptation import adapt
from cee_model.training.encoder_formats import peaks_if_possible
from cee_model.training.evaluation import Evaluation, evaluate, with_best_threshold
from cee_model.training.groups import type_groups
from cee_model.training.head import train_head
from cee_model.training.recipes import AdapterRecipe, HeadRecipe

CHECKPOINTS = "checkpoints"
# Stored in every model, so that `cee sim` needs no encoder and no model carries its corpus's text.
SAMPLES = (
    "一家物流公司宣布收购两家仓储企业。",
    "大股东质押了部分股份，并计划年内减持。",
    "某建筑公司中标地铁项目，随后与业主签署合同。",
)


def train(
    sentences: Sequence[Sentence],
    dev: Sequence[Sentence],
    out: Path,
    encoder: str,
    adapter_recipe: AdapterRecipe,
    head_recipe: HeadRecipe,
    device: str = "cpu",
) -> tuple[TextModel, Evaluation]:
    """Train, calibrate and save. Gives the model and its scores in floats on `dev`. A second call resumes."""
    labels = labels_of(sentences, grouped=adapter_recipe.other_group_weight < 1)
    if not any(span.type in labels.types for sentence in dev for span in sentence.spans):
        raise InputError("the dev sentences hold no trigger of a type that is trained; give --dev with some")
    check_destination(out)
    # A folder is named in full, since the model will be used from other places.
    pretrained = Encoder(str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder)
    adapter, examples = adapt(pretrained, sentences, dev, labels, adapter_recipe, out / CHECKPOINTS, device)
    head = train_head(examples, head_recipe, device).requires_grad_(False)

    dev_logits = in_chunks(head, examples.dev_vectors, "scoring dev")
    labels = with_best_threshold(labels, dev, dev_logits)
    evaluation = evaluate(labels, dev, dev_logits)
    if not (score := evaluation.classification).f1:
        raise InputError(
            f"the model finds none of the {score.labelled:,} triggers in dev, so it is not saved. The corpus may be "
            f"too small ({len(sentences):,} sentences), --epochs or --head-steps too few, or dev labelled otherwise"
        )
    front_end = FrontEnd(
        encoder=pretrained.name,
        encoder_revision=pretrained.revision,
        encoder_digest=pretrained.digest,
        encoder_width=pretrained.width,
        adapter=AdapterShape(layers=adapter_recipe.layers, rank=adapter_recipe.rank),
        labels=labels,
    )
    chosen = examples.vectors[torch.randperm(len(examples.vectors))[:CALIBRATION_TOKENS]]
    config = calibrate(head.network, map(head.projection, torch.split(chosen.float(), CHUNK_TOKENS)))
    model = TextModel(
        to_integer(head.network, config),
        front_end,
        head.projection.weight.half(),
        head.projection.bias.half(),
        sample_tokens=torch.empty(0),
        adapter=adapter,
        float_network=head.network,
    )
    model = replace(model.with_samples(SAMPLES), encoder_peaks=peaks_if_possible(model, sentences))
    save_text_model(model, out, examples.to_bytes())
    return model, evaluation


def labels_of(sentences: Sequence[Sentence], grouped: bool = False) -> Labels:
    spans = [span for sentence in sentences for span in sentence.spans]
    types = sorted({span.type for span in spans})
    if not types:
        raise InputError("the training sentences hold no trigger")
    if 2 * len(types) > MAX_CLASSES:
        raise InputError(f"the corpus has {len(types)} event types, and a model holds at most {MAX_CLASSES // 2}")
    longest = max(span.end - span.start for span in spans)
    return Labels(types=tuple(types), longest_trigger=longest, groups=type_groups(sentences) if grouped else ())
