"""`cee train`: a labelled corpus to a model folder."""

import json
import sys
from argparse import Namespace

import torch

from cee_model.config import MAX_DILATION, MAX_LENGTH
from cee_model.corpus import hold_out, read_corpus, sentences_of
from cee_model.errors import InputError
from cee_model.evaluation import score_logits
from cee_model.recipes import AdapterRecipe, HeadRecipe
from cee_model.training import CHECKPOINTS, train


def run(args: Namespace) -> bool:
    if args.length > MAX_LENGTH or max(args.dilations) > MAX_DILATION:
        raise InputError(f"--length is at most {MAX_LENGTH:,}, and a dilation at most {MAX_DILATION}")
    if args.device == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: this PyTorch finds no GPU")
    documents = read_corpus(args.corpus, args.encoding)
    if args.dev:
        sentences, dev = sentences_of(documents), sentences_of(read_corpus(args.dev, args.encoding))
    else:
        sentences, dev = hold_out(documents)

    adapter = AdapterRecipe(
        args.adapted_layers,
        args.rank,
        args.epochs,
        bfloat16=args.bfloat16,
        seed=args.seed,
        other_group_weight=args.other_group_weight,
    )
    head = HeadRecipe(args.length, args.dilations, args.gate, args.head_steps, seed=args.seed)
    try:
        model, dev_logits = train(sentences, dev, args.out, args.encoder, adapter, head, args.device)
    except KeyboardInterrupt:
        print("cee: interrupted; the same command resumes", file=sys.stderr)
        raise

    labels = model.front_end.labels
    score = score_logits(model.decoder, dev, dev_logits)
    if args.json:
        counts = {"train_sentences": len(sentences), "dev_sentences": len(dev)}
        print(json.dumps({"model": str(args.out), "types": labels.types, **counts, "dev": score._asdict()}))
    else:
        print(f"Trained  {len(labels.types)} event types on {len(sentences):,} sentences")
        print(f"Dev      F1 {score.f1:.2f} on {len(dev):,} sentences, in floats, at threshold {labels.threshold:g}")
        print(f"Saved    {args.out}; {args.out / CHECKPOINTS} only serves to resume, and can be deleted")
    return True
