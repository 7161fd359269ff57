"""`cee quantize`: a trained model to a tuned integer one, with each stage's range."""

import json
from argparse import Namespace

from cee_model.errors import InputError
from cee_model.folder import CONFIG_FILE, EXAMPLES_FILE, check_destination, load_model
from cee_model.text.folder import holds, load_text_model, save_text_model
from cee_model.training.examples import Examples
from cee_model.training.qat import Quantized, quantize_model
from cee_model.training.recipes import QuantizationRecipe


def run(args: Namespace) -> bool:
    model = load_text_model(args.model)
    if not model.front_end.has_examples:
        raise InputError(f"{args.model} holds no training examples; give the folder that `cee train` wrote")
    like = load_model(args.like).config if args.like else None
    check_destination(args.out)
    elsewhere = (args.out / CONFIG_FILE).exists() and not args.out.samefile(args.model)
    if elsewhere and (not holds(args.out, model) or (args.out / EXAMPLES_FILE).exists()):
        raise InputError(f"{args.out} holds another model, which would be lost; name a new folder, or delete it")

    done = quantize_model(model, Examples.read(args.model), QuantizationRecipe(args.steps, seed=args.seed), like)
    save_text_model(done.model, args.out)

    if args.json:
        report = {"dev_f1": done.dev_f1, "kept": done.kept, "ranges": [stage._asdict() for stage in done.ranges]}
        print(json.dumps({"model": str(args.out), **done.model.network.config.model_dump(), **report}))
    else:
        _print_report(done)
        print(f"Saved    the {done.kept} model in {args.out}")
    return True


def _print_report(done: Quantized) -> None:
    print("stage       lowest  highest  saturated  changed")
    for stage, lowest, highest, saturated, changed in done.ranges:
        print(
            f"{stage:<9}{lowest:9.2f}{highest:9.2f}{saturated:10.3f}%" + ("" if changed is None else f"{changed:8.1f}%")
        )
    config = done.model.network.config
    print(f"Formats  data_frac {config.data_frac}, weight_frac {config.weight_frac}, fc_frac {config.fc_frac}")
    print("Dev F1   " + ", ".join(f"{name} {f1:.2f}" for name, f1 in done.dev_f1.items()))
