"""The modes, roundings and table segments of the CNN engine's arithmetic."""

from typing import Any

import torch

from cee_host.cnn.descriptor import Layout
from cee_host.cnn.engine import constant
from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_model.cnn import tables
from cee_model.cnn.network import GUARD, MAX_SHIFT, SEGMENTS, SLOPE_FRAC
from cee_tb.kit.beats import as_signed
from cee_tb.kit.cover.arithmetic import FRACTIONS, RAILS, SIGNS, rail, rounding
from cee_tb.kit.cover.monitor import Ports, Sampler, samples
from cee_tb.kit.cover.points import point


def _choices(field: str, *names: str) -> dict[int, str]:
    return {constant(f"{field}_{name}".upper()): name for name in names}


_FACTORS = _choices("factor", "channel", "operand", "row", "one")
_ADDENDS = _choices("addend", "none", "operand", "row")
_ACTIVATIONS = _choices("activation", "none", "table", "lines", "leaky", "square")
_REDUCTIONS = _choices("reduction", "max", "mean", "log", "root")
_STEPS = ("dense", "depthwise", "largest")
_EITHER = (0, 1)

input_reads = point("cnn.input_reads", step=_STEPS, bank=range(4), padded=_EITHER)
weight_loads = point("cnn.weight_loads", target=("weights", "keys", "values"), straight_after=_EITHER)
array_windows = point("cnn.array_windows", step=_STEPS, one_step=_EITHER, straight_after=_EITHER)
scalings = point("cnn.scalings", factor=_FACTORS.values(), addend=_ADDENDS.values())
rescale_shifts = point("cnn.rescale_shifts", shift=range(MAX_SHIFT + 1))
rescale_rounding = point("cnn.rescale_rounding", sign=SIGNS, fraction=FRACTIONS)
rescale_rails = point("cnn.rescale_rails", rail=RAILS, sum_alone=("fits", "is too large"))
segments = point("cnn.segments", segment=range(SEGMENTS), end=("left", "right"))
line_rounding = point("cnn.line_rounding", sign=SIGNS, fraction=FRACTIONS)
line_rails = point("cnn.line_rails", rail=RAILS)
activations = point("cnn.activations", kind=_ACTIVATIONS.values(), reduces=_EITHER, sign=SIGNS)
exponents = point("cnn.exponents", exponent=range(25))
reductions = point("cnn.reductions", reduction=_REDUCTIONS.values(), one_vector=_EITHER)
live_lanes = point("cnn.live_lanes", live=("none", "some", "all"), reduces=_EITHER)


def _step(ports: Ports) -> str:
    return _STEPS[ports.depthwise + ports.largest]


@samples("input_buffer")
def _input_buffer(ports: Ports, given: dict[str, Any]) -> Sampler:
    while True:
        yield
        if ports.s_valid:
            input_reads(_step(ports), ports.s_beat % 4, 1 - ports.s_inside % 2)


@samples("weight_router")
def _weight_router(ports: Ports, given: dict[str, Any]) -> Sampler:
    targets: list[str] = []
    while True:
        yield
        before, targets = targets, [name for name in ("weights", "keys", "values") if getattr(ports, f"put_{name}")]
        for target in targets:
            weight_loads(target, len(before))


@samples("convolver")
def _convolver(ports: Ports, given: dict[str, Any]) -> Sampler:
    stepped = 0
    while True:
        yield
        if ports.s_valid and ports.s_first:
            array_windows(_step(ports), ports.s_last, stepped)
        stepped = ports.s_valid


@samples("scale_selector")
def _scale_selector(ports: Ports, given: dict[str, Any]) -> Sampler:
    while True:
        yield
        if ports.s_valid:
            scalings(_FACTORS[ports.factor], _ADDENDS[ports.addend])


@samples("rescale")
def _rescale(ports: Ports, given: dict[str, Any]) -> Sampler:
    while True:
        yield
        if ports.s_valid:
            total, factor = ports.lanes("s_sums", constant("SUM"))[0], ports.lanes("s_factors", 18)[0]
            shift, addend = ports.lanes("s_shifts", 6, signed=False)[0], ports.lanes("s_addends")[0]
            scaled = total * factor << GUARD >> shift
            exact, fits = scaled + (addend << ports.align), DATA_MIN <= scaled >> GUARD <= DATA_MAX
            rescale_shifts(shift)
            rescale_rounding(*rounding(exact, GUARD))
            rescale_rails(rail(exact + (1 << GUARD - 1) >> GUARD), "fits" if fits else "is too large")


@samples("table_reader")
def _table_reader(ports: Ports, given: dict[str, Any]) -> Sampler:
    segment, distance = (found.tolist() for found in tables.locate(torch.arange(DATA_MIN, DATA_MAX + 2)))
    while True:
        yield
        for z in ports.lanes("s_z") if ports.s_valid else []:
            at = z - DATA_MIN
            if distance[at] == 0 or distance[at + 1] == 0:
                segments(segment[at], "right" if distance[at] else "left")


@samples("line_evaluator")
def _line_evaluator(ports: Ports, given: dict[str, Any]) -> Sampler:
    while True:
        yield
        if ports.s_valid and not ports.bare:
            slope, base = divmod(ports.lanes("s_lines", constant("LINE_BITS"))[0], 1 << 16)
            product = slope * ports.lanes("s_distances", 17)[0]
            line_rounding(*rounding(product, SLOPE_FRAC))
            line_rails(rail(as_signed(base, 16) + (product + (1 << SLOPE_FRAC - 1) >> SLOPE_FRAC)))


@samples("activation")
def _activation(ports: Ports, given: dict[str, Any]) -> Sampler:
    while True:
        yield
        if ports.s_valid:
            activations(_ACTIVATIONS[ports.kind], ports.reduces, SIGNS[ports.lanes("s_z", 17)[0] >= 0])


@samples("total_splitter")
def _total_splitter(ports: Ports, given: dict[str, Any]) -> Sampler:
    while True:
        yield
        if ports.m_valid:
            exponents(ports.m_exponent)


@samples("row_unit")
def _row_unit(ports: Ports, given: dict[str, Any]) -> Sampler:
    first = 1
    while True:
        yield
        if ports.s_valid and ports.s_last:
            reductions(_REDUCTIONS[ports.reduction], first)
        first = ports.s_last if ports.s_valid else first | ports.start


@samples("finisher")
def _finisher(ports: Ports, given: dict[str, Any]) -> Sampler:
    layout = Layout.of()
    while True:
        yield
        if ports.s_valid:
            live = {0: "none", given["CU_NUM"]: "all"}.get(layout.unpack("window_t", ports.s_window)["live"], "some")
            live_lanes(live, layout.unpack("setup_t", ports.setup)["reduces"])
