"""Token edges, stall patterns and FIFO levels."""

from typing import Any

from cee_tb.kit.cover.monitor import Ports, Sampler, samples
from cee_tb.kit.cover.points import point

STALLS = ("none", "1 cycle", "2 to 15", "16 or more")

edges = point(
    "window.edges",
    # A dilation is from 1 to 16.
    [(None, "divides", "1"), (None, "does not divide", "1"), (None, "equals", "32"), (None, "exceeds", "32")],
    beat=("only", "first", "middle", "last"),
    dilation=("divides", "does not divide", "equals", "exceeds"),
    lanes=("1", "2 to 16", "32"),
)
gaps = point("window.gaps", before=("first beat", "later beat"), gap=STALLS[:3], reach=("one beat", "several"))
fifo_levels = point(
    "fifo.levels",
    [("empty", None, True)],
    level=("empty", "between", "full"),
    offered=(False, True),
    popped=(False, True),
)
port_stalls = point("pipeline.stalls", port=("token idles", "token waits", "result waits"), length=STALLS)
framing = point("pipeline.framing", tlast=("right", "early", "missing"))
reloads = point("pipeline.reloads", when=("no weights", "empty", "mid-token", "tokens inside"))
resets = point("pipeline.resets", signal=("rst", "flush"), when=("mid-image", "mid-token", "result waiting"))


def stall(cycles: int) -> str:
    return STALLS[(cycles > 0) + (cycles > 1) + (cycles > 15)]


@samples("input_mapping_buffer")
def _input_mapping_buffer(ports: Ports, given: dict[str, Any]) -> Sampler:
    lanes, dilation = given["LANES"], given["DILATION"]
    fit = "does not divide" if lanes % dilation else "divides"
    fit = "exceeds" if dilation > lanes else "equals" if dilation == lanes else fit
    first_in, first_out, idle = True, True, 0
    while True:
        yield
        if ports.rst:
            first_in = first_out = True
            continue
        if ports.s_valid:
            gaps("first beat" if first_in else "later beat", stall(idle), "several" if fit == "exceeds" else "one beat")
            first_in = bool(ports.s_last)
        idle = 0 if ports.s_valid else idle + 1
        if ports.m_valid:
            beat = [["middle", "last"], ["first", "only"]][first_out][ports.m_last]
            edges(beat, fit, str(lanes) if lanes in (1, 32) else "2 to 16")
            first_out = bool(ports.m_last)


@samples("stream_fifo")
def _stream_fifo(ports: Ports, given: dict[str, Any]) -> Sampler:
    while True:
        yield
        level = {0: "empty", given["DEPTH"]: "full"}.get(ports.level, "between")
        fifo_levels(level, bool(ports.s_valid), ports.taken("m_"))


@samples("pipeline")
def _pipeline(ports: Ports, given: dict[str, Any]) -> Sampler:
    beats = given["LENGTH"] // given["LANES"]
    beat = inside = idle = held = result_held = offered = 0
    yield  # the first reset
    while True:
        yield
        if ports.rst or ports.flush:
            states = {
                "mid-image": ports.s_axis_weights_tready,
                "mid-token": beat,
                "result waiting": ports.m_axis_tvalid,
            }
            for when in filter(states.get, states):
                resets("rst" if ports.rst else "flush", when)
            beat = inside = 0
            continue
        if ports.s_axis_weights_tvalid and not (offered or ports.s_axis_weights_tready):
            busy = "mid-token" if beat else "tokens inside" if inside else "empty"
            reloads(busy if ports.weights_loaded else "no weights")
        offered = ports.s_axis_weights_tvalid
        if ports.taken("s_axis_t"):
            port_stalls("token idles", stall(idle))
            port_stalls("token waits", stall(held))
            ends, inside = beat == beats - 1, inside + (beat == 0)
            if ends or ports.s_axis_tlast:
                framing("right" if ends and ports.s_axis_tlast else "missing" if ends else "early")
            beat, idle, held = 0 if ends or ports.s_axis_tlast else beat + 1, 0, 0
        else:
            idle, held = idle + 1 - ports.s_axis_tvalid, held + ports.s_axis_tvalid
        if ports.taken("m_axis_t"):
            port_stalls("result waits", stall(result_held))
            inside, result_held = inside - 1, 0
        else:
            result_held += ports.m_axis_tvalid
