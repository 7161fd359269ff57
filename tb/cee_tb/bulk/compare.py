"""Holds what the RTL produced to the golden model, and says where it first went wrong."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch

from cee_model.integer import IntegerModel, Trace
from cee_tb.bulk.capture import UNKNOWN, Capture
from cee_tb.bulk.job import Mismatch
from cee_tb.layout import result_rows


def mismatches(
    model: IntegerModel, tokens: torch.Tensor, capture: Capture, first_token: int
) -> Iterator[tuple[int, Mismatch]]:
    """For each stage with wrong values: how many, and the first."""
    trace = model.trace(tokens)
    stages = [layer.y.numpy() for layer in trace.layers] + [result_rows(trace)]
    for layer, (expected, actual) in enumerate(zip(stages, [*capture.layers, capture.results], strict=True)):
        common = min(expected.size, actual.size)
        wrong = np.flatnonzero(expected.ravel()[:common] != actual.ravel()[:common])
        if wrong.size:
            token, index = divmod(int(wrong[0]), expected.shape[1])
            got = int(actual.flat[wrong[0]])
            first = Mismatch(
                layer=layer,
                token=first_token + token,
                index=index,
                expected=int(expected[token, index]),
                actual=None if got == UNKNOWN else got,
                inputs=_inputs(model, trace, layer, token, index),
            )
            yield wrong.size, first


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


def _inputs(model: IntegerModel, trace: Trace, layer: int, token: int, index: int) -> str:
    config = model.config
    if layer < config.layers:
        step, at, d = trace.layers[layer], (token, index), config.dilations[layer]
        return (
            f"x[i-{d}], x[i], x[i+{d}] = {step.left[at]}, {step.x[at]}, {step.right[at]}; "
            f"taps {model.conv_weight[layer].tolist()}, bias {model.conv_bias[layer]}; "
            f"conv {step.conv[at]}, sigmoid {step.sigmoid[at]}/256, {config.gate} gate"
        )
    if index < config.classes:
        total = torch.dot(trace.layers[-1].y[token].long(), model.fc_weight[index].long())
        return f"logit {index}: sum {total} at {config.fc_frac} fraction bits, bias {model.fc_bias[index]}"
    if index == config.classes:
        return f"the argmax of {trace.logits[token].tolist()}"
    return "the flags: 1 is misframed, 2 is saturated"
