"""`cee quantize`: a trained model to a tuned integer one, with each stage's range."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from cee_model.corpus import read_corpus, sentences_of
from cee_model.errors import InputError
from cee_model.folder import CONFIG_FILE, EXAMPLES_FILE, check_destination, load_model
from cee_model.support.lines import read_lines
from cee_model.text import TextModel
from cee_model.text.folder import holds, load_text_model, save_text_model
from cee_model.training.examples import Examples
from cee_model.training.qat import Quantized, quantize_model
from cee_model.training.recipes import QuantizationRecipe


def run(args: Namespace) -> bool:
    model = load_text_model(args.model)
    if not model.front_end.has_examples and not args.calibrate:
        raise InputError(
            f"{args.model} holds no training examples; give the folder that `cee train` wrote, "
            "or --calibrate FILE to set only the encoder's formats"
        )
    check_destination(args.out)
    elsewhere = (args.out / CONFIG_FILE).exists() and not args.out.samefile(args.model)
    if elsewhere and (not holds(args.out, model) or (args.out / EXAMPLES_FILE).exists()):
        raise InputError(f"{args.out} holds another model, which would be lost; name a new folder, or delete it")
    (_calibrate_encoder if args.calibrate else _tune)(model, args)
    return True


def _calibrate_encoder(model: TextModel, args: Namespace) -> None:
    model = replace(model, encoder_peaks=model.measure_encoder(_texts(args.calibrate, args.encoding)))
    save_text_model(model, args.out)
    if args.json:
        print(json.dumps({"model": str(args.out), **model.network.config.model_dump()}))
    else:
        print(f"Saved    the model in {args.out}, with new formats for the encoder and all else as it was")


def _texts(path: Path, encoding: str) -> list[str]:
    """A `.txt` file that is no corpus is plain text."""
    try:
        return [sentence.text for sentence in sentences_of(read_corpus(path, encoding))]
    except InputError:
        if path.suffix.lower() != ".txt":
            raise
    return [line.text for line in read_lines(path, encoding)]


def _tune(model: TextModel, args: Namespace) -> None:
    like = load_model(args.like).config if args.like else None
    done = quantize_model(model, Examples.read(args.model), QuantizationRecipe(args.steps, seed=args.seed), like)
    save_text_model(done.model, args.out)
    if args.json:
        report = {"dev_f1": done.dev_f1, "kept": done.kept, "ranges": [stage._asdict() for stage in done.ranges]}
        print(json.dumps({"model": str(args.out), **done.model.network.config.model_dump(), **report}))
    else:
        _print_report(done)
        print(f"Saved    the {done.kept} model in {args.out}")


def _print_report(done: Quantized) -> None:
    print("stage       lowest  highest  saturated  changed")
    for stage, lowest, highest, saturated, changed in done.ranges:
        print(
            f"{stage:<9}{lowest:9.2f}{highest:9.2f}{saturated:10.3f}%" + ("" if changed is None else f"{changed:8.1f}%")
        )
    config = done.model.network.config
    print(f"Formats  data_frac {config.data_frac}, weight_frac {config.weight_frac}, fc_frac {config.fc_frac}")
    print("Dev F1   " + ", ".join(f"{name} {f1:.2f}" for name, f1 in done.dev_f1.items()))
