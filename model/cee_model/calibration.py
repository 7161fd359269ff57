"""Choose the fraction bits from data, and round a float model to an integer one."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from cee_model.arithmetic import DATA_MAX, WEIGHT_MAX, WEIGHT_MIN, quantize
from cee_model.config import Config
from cee_model.errors import InputError
from cee_model.floating import FloatModel
from cee_model.integer import IntegerModel

DATA_FRACS, WEIGHT_FRACS, FC_FRACS = range(6, 13), range(8), range(16)
CALIBRATION_TOKENS = 8192
HEADROOM = 1.25  # unseen data may exceed the calibration's peak


@torch.no_grad()
def calibrate(model: FloatModel, batches: Iterable[Tensor]) -> Config:
    """The finest formats that hold the weights, and every value that the float `batches` produce."""
    peaks = [_peak(model.conv_bias, model.classifier.bias)]
    for tokens in batches:
        layers, logits = model.trace(tokens)
        peaks.append(_peak(tokens, logits, *(x.conv for x in layers), *(x.y for x in layers)))
    if not all(map(math.isfinite, peaks)):
        raise InputError("calibration met NaN or infinity in the data or the model")
    return Config(
        length=model.classifier.in_features,
        dilations=model.dilations,
        gate=model.gate,
        data_frac=_finest(DATA_FRACS, HEADROOM * max(peaks), DATA_MAX),
        weight_frac=_finest(WEIGHT_FRACS, _peak(model.conv_weight), WEIGHT_MAX),
        fc_frac=_finest(FC_FRACS, _peak(model.classifier.weight), WEIGHT_MAX),
        classes=model.classifier.out_features,
    )


@torch.no_grad()
def to_integer(model: FloatModel, config: Config) -> IntegerModel:
    """Round `model` to the formats of `config`. What does not fit saturates."""
    return IntegerModel(
        config,
        conv_weight=_int8(model.conv_weight, config.weight_frac),
        conv_bias=quantize(model.conv_bias, config.data_frac).value.short(),
        fc_weight=_int8(model.classifier.weight, config.fc_frac),
        fc_bias=quantize(model.classifier.bias, config.data_frac).value.short(),
    )


def _peak(*tensors: Tensor) -> float:
    return float(torch.stack([tensor.abs().max() for tensor in tensors]).max())


def _finest(fracs: range, peak: float, limit: int) -> int:
    return max((frac for frac in fracs if peak * 2**frac <= limit), default=fracs[0])


def _int8(weights: Tensor, frac: int) -> Tensor:
    return quantize(weights, frac).value.clamp(WEIGHT_MIN, WEIGHT_MAX).to(torch.int8)
