"""Holds what the RTL produced to the golden model, and says where it first went wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from operator import or_

import numpy as np
import torch
from torch import Tensor

from cee_host.layout import SATURATED, result_rows
from cee_model.arithmetic import Clamped
from cee_model.integer import IntegerModel, LayerTrace
from cee_tb.checked.dgcnn.capture import UNKNOWN, Capture, Values
from cee_tb.checked.dgcnn.report import TokenMismatch


@dataclass
class Comparison:
    saturated: list[int]  # values that the model clamped in each layer, and then in the logits
    firsts: list[TokenMismatch]  # of each stage and tile with wrong values
    wrong: int = 0


def compare(model: IntegerModel, tokens: Tensor, numbers: Sequence[int], capture: Capture) -> Comparison:
    stages, size, layers = [*capture.layers, capture.results.ravel()], model.tile_tokens, model.config.layers
    found, flagged = Comparison([0] * len(stages), []), capture.results[:, -1] & SATURATED

    def hold(start: int, layer: int, expected: Values, explain: Callable[[int, int], str]) -> None:
        actual = stages[layer][start * expected.shape[1] :][: expected.size]
        differs = expected.ravel()[: actual.size] != actual
        if differs.any():
            token, index = divmod(int(differs.argmax()), expected.shape[1])
            got = int(actual[differs.argmax()])
            first = TokenMismatch(
                layer=layer,
                token=numbers[start + token],
                slot=start + token,
                index=index,
                expected=int(expected[token, index]),
                actual=None if got == UNKNOWN else got,
                inputs=explain(token, index),
            )
            found.firsts.append(first)
            found.wrong += int(differs.sum())

    def hold_layer(start: int, layer: int, step: LayerTrace) -> None:
        hold(start, layer, step.y.numpy(), partial(_layer_inputs, model, layer, step))
        if flagged[start : start + size].any():  # the flags are checked too, so other tiles need no count
            found.saturated[layer] += _saturated(*step.clamps)
            if layer == layers - 1:
                found.saturated[layers] += _saturated(model.classify(step.y))

    for start in range(0, len(tokens), size):
        tile = tokens[start : start + size]
        outputs = model.run(tile, partial(hold_layer, start))
        hold(start, layers, result_rows(outputs), partial(_result_inputs, model, tile))
    return found


def wrong_count(capture: Capture, numbers: Sequence[int], length: int, lanes: int) -> str | None:
    """The first stage that gave too few or too many beats, if one did."""
    tokens, beats = len(numbers), length // lanes
    counts = [("the input port took", capture.beats_in, beats)]
    counts += [(f"layer {n} gave", out.size // lanes, beats) for n, out in enumerate(capture.layers)]
    counts += [("the classifier gave", len(capture.results), 1)]
    # A blocked stage starves the input too, so the stage that lost beats comes before the input.
    short = [now for before, now in pairwise(counts) if now[1] // now[2] < before[1] // before[2]]
    for stage, count, per_token in short + counts:
        if count > tokens * per_token:
            return f"there was stray data, as {stage} {count} beats where {tokens * per_token} were due"
        if count < tokens * per_token:
            return f"at token {numbers[count // per_token]}, {stage} {count} of {tokens * per_token} beats"
    return None


def _saturated(*clamps: Clamped) -> int:
    """Places where any of them clamped. NumPy is several times quicker at this than PyTorch."""
    return int(np.count_nonzero(reduce(or_, (each.value.numpy() != each.exact.numpy() for each in clamps))))


def _layer_inputs(model: IntegerModel, layer: int, step: LayerTrace, token: int, index: int) -> str:
    at, d = (token, index), model.config.dilations[layer]
    return (
        f"The inputs x[i-{d}], x[i] and x[i+{d}] are {step.left[at]}, {step.x[at]} and {step.right[at]}, "
        f"with taps {model.conv_weight[layer].tolist()} and bias {model.conv_bias[layer]}.\n"
        f"The convolution is {step.conv[at]}, and the {model.config.gate} gate's sigmoid is {step.sigmoid[at]}/256."
    )


def _result_inputs(model: IntegerModel, tokens: Tensor, token: int, index: int) -> str:
    config, trace = model.config, model.trace(tokens[token : token + 1])
    if index < config.classes:
        total = torch.dot(trace.layers[-1].y[0].long(), model.fc_weight[index].long())
        return f"Logit {index} is the sum {total}, less {config.fc_frac} fraction bits, plus {model.fc_bias[index]}."
    if index == config.classes:
        return f"This element is the index of the largest logit in {trace.logits[0].tolist()}."
    return "This element holds the flags: 1 means that the token was misframed, and 2 that a value saturated."
