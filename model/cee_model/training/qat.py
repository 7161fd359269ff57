"""Calibration, then training with the integer model itself in the forward pass."""

from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from cee_model.arithmetic import DATA_MIN, quantize
from cee_model.calibration import CALIBRATION_TOKENS, calibrate, to_integer
from cee_model.config import Config
from cee_model.errors import InputError
from cee_model.floating import FloatModel
from cee_model.integer import IntegerModel
from cee_model.text.model import CHUNK_TOKENS, TextModel
from cee_model.training.encoder_formats import peaks_if_possible
from cee_model.training.evaluation import score_logits
from cee_model.training.examples import Examples, random_batches
from cee_model.training.loop import optimize
from cee_model.training.ranges import StageRange, stage_ranges
from cee_model.training.recipes import QuantizationRecipe


class Quantized(NamedTuple):
    model: TextModel
    dev_f1: dict[str, float]  # of the float, the calibrated and the tuned network
    kept: str  # "calibrated" or "tuned", whichever is better on dev
    ranges: list[StageRange]


class StraightThrough(nn.Module):
    """Its values are the integer model's, bit for bit. Its gradients are the float model's."""

    def __init__(self, model: FloatModel, config: Config) -> None:
        super().__init__()
        self.model, self.config = model, config

    def forward(self, tokens: Tensor) -> Tensor:
        integer, unit = to_integer(self.model, self.config), 2.0**-self.config.data_frac
        exact = quantize(tokens, self.config.data_frac).value
        x = exact * unit
        for index in range(self.config.layers):
            layer = integer.layer(index, exact)
            exact = layer.y
            x = _with_gradient(exact * unit, self.model.layer(index, x).y * ~layer.saturated)
        return _with_gradient(integer.classify(exact).value * unit, self.model.classifier(x))


def quantize_model(model: TextModel, examples: Examples, recipe: QuantizationRecipe, like: Config | None) -> Quantized:
    """With `like`, the result runs on a bitstream that was built for that config."""
    floating = model.float_network
    if floating is None:
        raise InputError("this model has no float weights; `cee train` stores them")
    model = replace(model, encoder_peaks=model.encoder_peaks or peaks_if_possible(model, examples.dev))
    torch.manual_seed(recipe.seed)
    tokens = model.project(examples.vectors[torch.randperm(len(examples.vectors))[:CALIBRATION_TOKENS]])
    config = calibrate(floating, torch.split(tokens, CHUNK_TOKENS)) if like is None else _formats_of(like, floating)
    tuned = _tuned(model, floating, config, examples.vectors, recipe)

    def f1(logits: Tensor) -> float:
        return score_logits(model.labels, examples.dev, logits).f1

    candidates = {
        name: replace(model, network=_padded(to_integer(network, config), like or config))
        for name, network in {"tuned": tuned, "calibrated": floating}.items()
    }
    dev_f1 = {"float": f1(model.float_logits(examples.dev_vectors, "float on dev"))}
    for name, candidate in candidates.items():
        dev_f1[name] = f1(candidate.integer_logits(examples.dev_vectors, f"{name} on dev"))
    kept = max(candidates, key=lambda name: dev_f1[name])
    ranges = stage_ranges(candidates[kept].network, torch.split(tokens, CHUNK_TOKENS), config.classes)
    return Quantized(candidates[kept], dev_f1, kept, ranges)


def _tuned(
    model: TextModel, floating: FloatModel, config: Config, vectors: Tensor, recipe: QuantizationRecipe
) -> FloatModel:
    """The integer network learns to answer as the float one does."""
    student = StraightThrough(deepcopy(floating).requires_grad_(), config)

    def loss_of(batch: Tensor) -> Tensor:
        tokens = model.project(vectors[batch])
        wanted = floating(tokens).detach().sigmoid()
        return binary_cross_entropy_with_logits(student(tokens), wanted, reduction="sum") / len(batch)

    batches = random_batches(len(vectors), recipe.steps, recipe.batch_size)
    optimize(student, batches, loss_of, recipe.peak_rate, "tuning")
    return student.model


def _formats_of(like: Config, model: FloatModel) -> Config:
    shape = {"length": model.classifier.in_features, "dilations": model.dilations, "gate": model.gate}
    for name, ours in shape.items():
        if (theirs := getattr(like, name)) != ours:
            raise InputError(f"--like has {name} {theirs}, but this model has {ours}; train it with that --{name}")
    classes = model.classifier.out_features
    if classes > like.classes:
        raise InputError(f"--like has {like.classes} classes, but this model needs {classes}")
    return like.model_copy(update={"classes": classes})


def _padded(network: IntegerModel, config: Config) -> IntegerModel:
    """Fill the classes that a bitstream has to spare with ones that never win."""
    spare = config.classes - network.config.classes
    weight, bias = pad(network.fc_weight, (0, 0, 0, spare)), pad(network.fc_bias, (0, spare), value=DATA_MIN)
    return replace(network, config=config, fc_weight=weight, fc_bias=bias)


def _with_gradient(value: Tensor, smooth: Tensor) -> Tensor:
    return value + (smooth - smooth.detach())
