"""Holds what the RTL produced to the golden model, and says where it first went wrong."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor

from cee_model.integer import IntegerModel, LayerTrace
from cee_tb.bulk.capture import UNKNOWN, Capture, Values
from cee_tb.bulk.job import Mismatch
from cee_tb.layout import result_rows


def mismatches(model: IntegerModel, tokens: Tensor, capture: Capture, first_token: int) -> list[tuple[int, Mismatch]]:
    """For each stage and tile with wrong values: how many, and the first."""
    found: list[tuple[int, Mismatch]] = []
    stages, size = [*capture.layers, capture.results.ravel()], model.tile_tokens

    def hold(start: int, layer: int, expected: Values, explain: Callable[[int, int], str]) -> None:
        actual = stages[layer][start * expected.shape[1] :][: expected.size]
        differs = expected.ravel()[: actual.size] != actual
        if differs.any():
            token, index = divmod(int(differs.argmax()), expected.shape[1])
            got = int(actual[differs.argmax()])
            first = Mismatch(
                layer=layer,
                token=first_token + start + token,
                index=index,
                expected=int(expected[token, index]),
                actual=None if got == UNKNOWN else got,
                inputs=explain(token, index),
            )
            found.append((int(differs.sum()), first))

    def hold_layer(start: int, layer: int, step: LayerTrace) -> None:
        hold(start, layer, step.y.numpy(), partial(_layer_inputs, model, layer, step))

    for start in range(0, len(tokens), size):
        tile = tokens[start : start + size]
        outputs = model.run(tile, partial(hold_layer, start))
        hold(start, model.config.layers, result_rows(outputs), partial(_result_inputs, model, tile))
    return found


def wrong_count(capture: Capture, shape: torch.Size, lanes: int, first_token: int) -> str | None:
    """The first stage that gave too few or too many beats, if one did."""
    tokens, beats = shape[0], shape[1] // lanes
    counts = [("the input port took", capture.beats_in, beats)]
    counts += [(f"layer {n} gave", out.size // lanes, beats) for n, out in enumerate(capture.layers)]
    counts += [("the classifier gave", len(capture.results), 1)]
    # A blocked stage starves the input too, so the stage that lost beats comes before the input.
    short = [now for before, now in pairwise(counts) if now[1] // now[2] < before[1] // before[2]]
    for stage, count, per_token in short + counts:
        if count > tokens * per_token:
            return f"stray data: {stage} {count} beats where {tokens * per_token} were due"
        if count < tokens * per_token:
            token = first_token + count // per_token
            return f"data stopped at token {token}: {stage} {count} of {tokens * per_token} beats"
    return None


def _layer_inputs(model: IntegerModel, layer: int, step: LayerTrace, token: int, index: int) -> str:
    at, d = (token, index), model.config.dilations[layer]
    return (
        f"x[i-{d}], x[i], x[i+{d}] = {step.left[at]}, {step.x[at]}, {step.right[at]}; "
        f"taps {model.conv_weight[layer].tolist()}, bias {model.conv_bias[layer]}; "
        f"conv {step.conv[at]}, sigmoid {step.sigmoid[at]}/256, {model.config.gate} gate"
    )


def _result_inputs(model: IntegerModel, tokens: Tensor, token: int, index: int) -> str:
    config, trace = model.config, model.trace(tokens[token : token + 1])
    if index < config.classes:
        total = torch.dot(trace.layers[-1].y[0].long(), model.fc_weight[index].long())
        return f"logit {index}: sum {total} at {config.fc_frac} fraction bits, bias {model.fc_bias[index]}"
    if index == config.classes:
        return f"the argmax of {trace.logits[0].tolist()}"
    return "the flags: 1 is misframed, 2 is saturated"
