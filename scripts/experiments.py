"""Rerun the paper's experiments on the vectors that `cee train` stored, and print dev F1 as a Markdown table.

`sample` cuts a model folder's examples down to about 50 MB, and `run` needs only that sample.
"""

import argparse
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import torch
from torch import Tensor, nn

from cee_model import arithmetic
from cee_model.calibration import CALIBRATION_TOKENS, calibrate
from cee_model.config import Config
from cee_model.errors import InputError
from cee_model.folder import CONFIG_FILE, EXAMPLES_FILE, read_config
from cee_model.support.storage import write_files
from cee_model.text import load_text_model
from cee_model.text.labels import Labels
from cee_model.text.model import CHUNK_TOKENS, in_chunks
from cee_model.training.evaluation import score_logits, with_best_threshold
from cee_model.training.examples import Examples
from cee_model.training.head import PRIOR_LOGIT, Head, fit, train_head
from cee_model.training.recipes import HeadRecipe
from cee_tb.toolchain import process

TRAINING_CHARACTERS = 24_000
DEV_CHARACTERS = 8_000

LINEAR = "linear head, no projection or layers"
PAPER = "24 layers, dilations 1-2-4, highway gate"
NETWORKS = {
    PAPER: HeadRecipe(),
    "dilations 1-2-5": HeadRecipe(dilations=(1, 2, 5) * 8),
    "12 layers": HeadRecipe(dilations=(1, 2, 4) * 4),
    "input gate": HeadRecipe(gate="input"),
    "glu gate": HeadRecipe(gate="glu"),
    "projection, no layers": HeadRecipe(dilations=()),
    LINEAR: HeadRecipe(),
}
# Weight bits, data bits, and whether the sigmoid is the table. Each rounds the PAPER network and does not tune it.
FORMATS = [(8, 16, False), (8, 16, True), (6, 16, True), (4, 16, True), (8, 12, True), (8, 10, True), (8, 8, True)]


def sample(model: Path, out: Path) -> None:
    """Keep a random part of the training characters, and the dev characters that are likeliest to be triggers."""
    labels, examples = load_text_model(model).front_end.labels, Examples.read(model)
    if out.exists():
        raise InputError(f"{out} exists; name a new folder")
    torch.manual_seed(0)
    chosen = torch.randperm(len(examples.vectors))[:TRAINING_CHARACTERS]
    small = replace(
        examples,
        vectors=examples.vectors[chosen],
        targets=examples.targets[chosen],
        weights=examples.weights[chosen],
        teacher=examples.teacher[chosen],
        dev_vectors=examples.dev_vectors[likely_triggers(examples)],
    )
    write_files(out, {EXAMPLES_FILE: small.to_bytes(), CONFIG_FILE: labels.model_dump_json().encode()})


def likely_triggers(examples: Examples) -> Tensor:
    return examples.dev_teacher.amax(1).argsort(descending=True, stable=True)[:DEV_CHARACTERS]


def on_all_of_dev(examples: Examples, logits: Tensor) -> Tensor:
    """The characters that the sample left out count as no trigger."""
    return torch.full_like(examples.dev_teacher, -torch.inf).index_copy(0, likely_triggers(examples), logits)


def rounded(values: Tensor, bits: int, frac: int) -> Tensor:
    return torch.floor(values * 2.0**frac + 0.5).clamp(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) * 2.0**-frac


def narrow_logits(head: Head, config: Config, weight_bits: int, data_bits: int, table: bool, vectors: Tensor) -> Tensor:
    """A highway network at widths that the integer model lacks. A narrower format gives up fraction bits."""
    network, lost = head.network, 8 - weight_bits
    data = partial(rounded, bits=data_bits, frac=config.data_frac - (16 - data_bits))
    all_taps = rounded(network.conv_weight, weight_bits, config.weight_frac - lost)
    x = data(head.projection(vectors))
    for dilation, taps, bias in zip(config.dilations, all_taps, data(network.conv_bias), strict=True):
        left, right = arithmetic.neighbours(x, dilation)
        conv = data(taps[0] * left + taps[1] * x + taps[2] * right + bias)
        fixed = arithmetic.saturate(torch.floor(conv * 2**12)).value
        opening = arithmetic.sigmoid(fixed, 12) / 256 if table else conv.sigmoid()
        x = data(x + opening * (conv - x))
    weight = rounded(network.classifier.weight, weight_bits, config.fc_frac - lost)
    return data(x @ weight.T + data(network.classifier.bias))


def trial(folder: Path, steps: int, device: str, name: str, seed: int) -> dict[str, float]:
    """Train one network, and give the dev F1 of each row that it serves."""
    torch.set_num_threads(1)
    labels, examples = read_config(folder, Labels), Examples.read(folder)
    # Labels alone: learning from the adapter's linear head would pull every network towards that head.
    recipe = replace(NETWORKS[name], steps=steps, seed=seed, teacher_share=0.0)
    model: nn.Module
    if name == LINEAR:
        torch.manual_seed(seed)
        model = nn.Linear(examples.vectors.shape[1], labels.classes)
        nn.init.constant_(model.bias, PRIOR_LOGIT)
        fit(model, examples, recipe, device)
    else:
        model = head = train_head(examples, recipe, device)
    logits = {name: on_all_of_dev(examples, in_chunks(model, examples.dev_vectors))}
    labels = with_best_threshold(labels, examples.dev, logits[name])
    if name == PAPER:
        tokens = in_chunks(head.projection, examples.vectors[:CALIBRATION_TOKENS])
        config = calibrate(head.network, torch.split(tokens, CHUNK_TOKENS))
        for weight_bits, data_bits, table in FORMATS:
            row = f"{weight_bits}-bit weights, {data_bits}-bit data, {'table' if table else 'exact'} sigmoid"
            narrow = partial(narrow_logits, head, config, weight_bits, data_bits, table)
            logits[row] = on_all_of_dev(examples, in_chunks(narrow, examples.dev_vectors))
    return {row: score_logits(labels, examples.dev, values).f1 for row, values in logits.items()}


def run(folder: Path, seeds: int, steps: int, device: str, jobs: int) -> None:
    if min(seeds, steps, jobs) < 1:
        raise InputError("--seeds, --steps and --jobs must be at least 1")
    rows: dict[str, list[float]] = {}
    with ProcessPoolExecutor(jobs, get_context("spawn"), process.end_with_parent) as pool:
        trials = zip(*product(NETWORKS, range(seeds)), strict=True)
        for scores in (pool.map if jobs > 1 else map)(partial(trial, folder, steps, device), *trials):
            for row, f1 in scores.items():
                rows.setdefault(row, []).append(f1)
    print("| network | mean F1 | lowest | highest |\n|---|---|---|---|")
    for row, values in rows.items():
        print(f"| {row} | {statistics.mean(values):.2f} | {min(values):.2f} | {max(values):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    sampler = commands.add_parser("sample")
    sampler.add_argument("model", type=Path, help="a folder that `cee train` wrote")
    sampler.add_argument("out", type=Path, help="a new folder")
    sampler.set_defaults(command=sample)
    runner = commands.add_parser("run")
    runner.add_argument("folder", type=Path, help="a folder that `sample` wrote")
    runner.add_argument("--seeds", type=int, default=3)
    runner.add_argument("--steps", type=int, default=HeadRecipe.steps)
    runner.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    runner.add_argument("--jobs", type=int, default=1, help="trials that run at once")
    runner.set_defaults(command=run)
    arguments = vars(parser.parse_args())
    try:
        arguments.pop("command")(**arguments)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
