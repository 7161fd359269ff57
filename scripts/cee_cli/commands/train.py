"""`cee train`: a labelled corpus to a model folder."""

import json
import sys
from argparse import Namespace

import torch

from cee_model.config import MAX_DILATION, MAX_LENGTH
from cee_model.corpus import Sentence, hold_out, read_corpus, sentences_of
from cee_model.errors import InputError
from cee_model.support.lines import read_lines
from cee_model.training.groups import type_groups
from cee_model.training.recipes import AdapterRecipe, HeadRecipe
from cee_model.training.train import CHECKPOINTS, train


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
    if args.no_events:
        lines = read_lines(args.no_events, args.encoding)
        sentences += [Sentence(line.text, frozenset()) for line in lines if line.text.strip()]

    adapter = AdapterRecipe(
        args.adapted_layers,
        args.rank,
        args.epochs,
        args.batch_characters,
        bfloat16=args.bfloat16,
        seed=args.seed,
        other_group_weight=args.other_group_weight,
    )
    head = HeadRecipe(args.length, args.dilations, args.gate, args.head_steps, seed=args.seed)
    try:
        model, result = train(sentences, dev, args.out, args.encoder, adapter, head, args.device)
    except KeyboardInterrupt:
        print("cee: interrupted; the same command resumes", file=sys.stderr)
        raise

    labels, score, in_groups = model.labels, result.classification, result.labelled_groups
    if args.json:
        counts = {"train_sentences": len(sentences), "dev_sentences": len(dev)}
        scores = {"dev": score._asdict(), "dev_labelled_groups": in_groups and in_groups._asdict()}
        print(json.dumps({"model": str(args.out), "types": labels.types, **counts, **scores}))
    else:
        print(f"Trained  {len(labels.types)} event types on {len(sentences):,} sentences")
        print(f"Dev      F1 {score.f1:.2f} on {len(dev):,} sentences, in floats, at threshold {labels.threshold:g}")
        if in_groups and labels.groups:
            print(f"         F1 {in_groups.f1:.2f} on the group of types that each sentence is labelled for")
        elif len(groups := type_groups(sentences)) > 1:
            print(f"Note     The types form {len(groups)} groups that never share a sentence. If each sentence")
            print("         is labelled for one group only, train with --other-group-weight 0.5.")
        print(f"Saved    {args.out}; {args.out / CHECKPOINTS} only serves to resume, and can be deleted")
    return True
