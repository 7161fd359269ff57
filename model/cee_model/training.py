"""From labelled sentences to a model that the hardware runs."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import linear

from cee_model.adaptation import Adapted, adapt
from cee_model.calibration import CALIBRATION_TOKENS, calibrate, to_integer
from cee_model.config import MAX_CLASSES
from cee_model.corpus import Sentence
from cee_model.decoding import Decoder
from cee_model.errors import InputError
from cee_model.evaluation import with_best_settings
from cee_model.examples import EXAMPLES_FILE, Examples, worth_learning
from cee_model.folder import check_destination
from cee_model.groups import label_weights
from cee_model.head import train_head
from cee_model.labels import Labels
from cee_model.recipes import AdapterRecipe, HeadRecipe
from cee_model.text import CHUNK_TOKENS, AdapterShape, FrontEnd, TextModel, in_chunks, save_text_model
from cee_model.topics import train_topics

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
) -> tuple[TextModel, Tensor]:
    """Train, calibrate and save. Gives the model and its float logits on `dev`. A second call resumes."""
    labels = labels_of(sentences)
    if not any(span.type in labels.types for sentence in dev for span in sentence.spans):
        raise InputError("the dev sentences hold no trigger of a type that is trained; give --dev with some")
    check_destination(out)
    if Path(encoder).is_dir():
        encoder = str(Path(encoder).resolve())  # the model will be used from other folders
    adapted = adapt(encoder, sentences, [s.text for s in dev], labels, adapter_recipe, out / CHECKPOINTS, device)
    torch.manual_seed(head_recipe.seed)
    examples = _examples(adapted, sentences, dev, labels, adapter_recipe.other_group_weight)
    head = train_head(examples, head_recipe, device).requires_grad_(False)

    dev_logits = in_chunks(head, examples.dev_vectors, "scoring dev")
    topics = train_topics(sentences, labels.types, by_group=adapter_recipe.other_group_weight < 1)
    decoder = with_best_settings(Decoder(labels, topics), dev, dev_logits)
    front_end = FrontEnd(
        encoder=encoder,
        encoder_width=examples.vectors.shape[1],
        adapter=AdapterShape(layers=adapter_recipe.layers, rank=adapter_recipe.rank),
        labels=decoder.labels,
        has_examples=True,
    )
    chosen = examples.vectors[torch.randperm(len(examples.vectors))[:CALIBRATION_TOKENS]]
    config = calibrate(head.network, map(head.projection, torch.split(chosen.float(), CHUNK_TOKENS)))
    model = TextModel(
        to_integer(head.network, config),
        front_end,
        head.projection.weight.half(),
        head.projection.bias.half(),
        sample_tokens=torch.empty(0),
        adapter=adapted.adapter,
        float_network=head.network,
        topics=decoder.topics if decoder.labels.topic_share else None,
    ).with_samples(SAMPLES)
    save_text_model(model, out, {EXAMPLES_FILE: examples.to_bytes()})
    return model, dev_logits


def labels_of(sentences: Sequence[Sentence]) -> Labels:
    spans = [span for sentence in sentences for span in sentence.spans]
    types = sorted({span.type for span in spans})
    if not types:
        raise InputError("the training sentences hold no trigger")
    if 2 * len(types) > MAX_CLASSES:
        raise InputError(f"the corpus has {len(types)} event types, and a model holds at most {MAX_CLASSES // 2}")
    return Labels(types=tuple(types), longest_trigger=max(span.end - span.start for span in spans))


def _examples(
    adapted: Adapted, sentences: Sequence[Sentence], dev: Sequence[Sentence], labels: Labels, other_group_weight: float
) -> Examples:
    targets = torch.cat([labels.targets(len(sentence.text), sentence.spans) for sentence in sentences])
    weights = torch.cat(label_weights(sentences, labels.types, other_group_weight))
    teacher = in_chunks(lambda rows: linear(rows, adapted.head_weight, adapted.head_bias), adapted.vectors)
    count = len(targets)
    chosen = worth_learning(targets, teacher[:count]).nonzero().flatten()
    return Examples(
        vectors=adapted.vectors[chosen],
        targets=targets[chosen],
        weights=weights[chosen],
        teacher=teacher[chosen],
        dev_vectors=adapted.vectors[count:],
        dev_teacher=teacher[count:],
        dev=dev,
    )
