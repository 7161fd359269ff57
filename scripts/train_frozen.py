"""Train, quantize and score a model on FewFC with the encoder frozen. This makes the shipped model."""

import argparse
import sys
from pathlib import Path

import torch
from platformdirs import user_cache_path

from cee_model.cache import cached_vectors
from cee_model.calibration import calibrate, to_integer
from cee_model.corpus import read_fewfc
from cee_model.encoder import DEFAULT_ENCODER
from cee_model.errors import InputError
from cee_model.evaluation import CHUNK_TOKENS, float_logits, integer_logits, score_logits, with_best_threshold
from cee_model.text import FrontEnd, TextModel, save_text_model
from cee_model.training import EncodedCorpus, Head, Recipe, labels_of, train_head

SAMPLES = (
    "一家物流公司宣布收购两家仓储企业。",
    "大股东质押了部分股份，并计划年内减持。",
    "某建筑公司中标地铁项目，随后与业主签署合同。",
)
CALIBRATION_TOKENS = 16384


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with train.json, dev.json and test.json")
    parser.add_argument("--out", type=Path, required=True, help="the model folder to write")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER, help="a Hugging Face name or a folder")
    parser.add_argument("--epochs", type=int, default=Recipe.epochs)
    parser.add_argument("--seed", type=int, default=Recipe.seed)
    parser.add_argument(
        "--cache",
        type=Path,
        default=user_cache_path("cee-dgcnn") / "embeddings",
        help="where the encoder's vectors are kept (default: %(default)s)",
    )
    arguments = parser.parse_args()
    if arguments.epochs < 1:
        parser.error("--epochs must be at least 1")
    return arguments


@torch.no_grad()
def quantize_head(head: Head, front_end: FrontEnd, vectors: torch.Tensor) -> TextModel:
    chosen = vectors[torch.randperm(len(vectors))[:CALIBRATION_TOKENS]].float()
    config = calibrate(head.network, map(head.projection, torch.split(chosen, CHUNK_TOKENS)))
    return TextModel(
        to_integer(head.network, config),
        front_end,
        head.projection.weight.half(),
        head.projection.bias.half(),
        sample_tokens=torch.empty(0, config.length, dtype=torch.float16),
    )


def main(arguments: argparse.Namespace) -> None:
    splits = [read_fewfc(arguments.corpus / f"{split}.json") for split in ("train", "dev", "test")]
    train, dev, test = (
        EncodedCorpus(split, cached_vectors(arguments.encoder, [s.text for s in split], arguments.cache))
        for split in splits
    )
    labels = labels_of(train.sentences)
    head = train_head(train, labels, Recipe(epochs=arguments.epochs, seed=arguments.seed))

    labels = with_best_threshold(labels, dev.sentences, float_logits(head, dev.vectors))
    front_end = FrontEnd(encoder=arguments.encoder, encoder_width=train.vectors.shape[1], labels=labels)
    model = quantize_head(head, front_end, train.vectors).with_samples(SAMPLES)
    save_text_model(model, arguments.out)

    print("split  model    precision  recall     F1")
    for name, split in (("dev", dev), ("test", test)):
        logits = {"float": float_logits(head, split.vectors), "integer": integer_logits(model, split.vectors)}
        for kind in logits:
            precision, recall, f1 = score_logits(labels, split.sentences, logits[kind])
            print(f"{name:<7}{kind:<9}{precision:9.2f}{recall:8.2f}{f1:7.2f}", flush=True)


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
