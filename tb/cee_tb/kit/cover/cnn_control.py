"""The CNN engine's descriptors, queues, waits, modes and outcomes."""

from functools import reduce
from operator import xor
from typing import Any

from cee_host import registers
from cee_host.cnn.descriptor import Layout
from cee_host.cnn.engine import constant
from cee_host.layout import WORD
from cee_tb.kit.cover.monitor import Ports, Sampler, samples
from cee_tb.kit.cover.points import point

_LAYOUT = Layout.of()
_STATUS = registers.registers(registers.CNN)["status"]
_ERRORS = registers.names(_STATUS)
_EITHER = (False, True)
_OPCODES = {constant(f"OPCODE_{name}"): name for name in ("LOAD", "SETUP", "RUN")}
_TARGETS = ("input", "operand", "weights", "keys", "values", "channels", "table")
_MODES = ("depthwise", "largest", "calibrated", "centred", "reduces", "table_slot")
_PADDING = ("none", "all", "before", "after")

fetches = point("cnn.fetches", size=("whole", "the rest"), queues=("empty", "between", "at the limit"))
descriptors = point("cnn.descriptors", opcode=_OPCODES.values(), sealed=_EITHER, waits_for=("nothing", "all", "more"))
ranges = point("cnn.load_ranges", range=("only", "first", "middle", "last"), after_a_fetch=_EITHER)
tickets = point("cnn.tickets", target=("descriptors", *_TARGETS), one_word=_EITHER, queue_was_full=_EITHER)
turns = point("cnn.pass_turns", waited_for_loads=_EITHER, ended_by=("the pipeline", "the memory"))
scans = point("cnn.scans", window=("result", "calibration"), one_step=_EITHER, held_up=_EITHER)
padding = point("cnn.padding", columns=_PADDING)
modes = point("cnn.modes", mode=_MODES, on=(0, 1))
outcomes = point("cnn.outcomes", error=[name for name in _ERRORS.values() if name != "NO_WEIGHTS"])


@samples("descriptor_fetcher")
def _descriptor_fetcher(ports: Ports, given: dict[str, Any]) -> Sampler:
    queued = 0
    yield  # the first reset
    while True:
        yield
        if ports.taken("fetch_"):
            level = {0: "empty", given["DEPTH"] - given["WORDS"]: "at the limit"}.get(queued, "between")
            fetches("whole" if ports.fetch_count == given["WORDS"] else "the rest", level)
            queued += ports.fetch_count
        queued = 0 if ports.rst else queued - ports.retired.bit_count()


@samples("dispatcher")
def _dispatcher(ports: Ports, given: dict[str, Any]) -> Sampler:
    seen: list[str | None] = []
    while True:
        yield
        if ports.rst:
            seen.clear()
        elif ports.descriptor_valid:
            header = _LAYOUT.unpack("header_t", ports.descriptor)
            opcode, after = _OPCODES.get(header["opcode"]), header["after"]
            earlier = seen.count("RUN" if opcode == "LOAD" else "LOAD")
            sealed = reduce(xor, ports.descriptor.to_bytes(WORD, "little")) == constant("MAGIC")
            descriptors(opcode, sealed, "more" if after > earlier else {earlier: "all", 0: "nothing"}.get(after))
            seen.append(opcode)


@samples("loader")
def _loader(ports: Ports, given: dict[str, Any]) -> Sampler:
    first, fetched = True, False
    yield  # the first reset
    while True:
        yield
        if ports.taken("m_"):
            if not ports.m_fetch:
                ranges([["middle", "last"], ["first", "only"]][first][ports.m_last], fetched)
                first = bool(ports.m_last)
            fetched = bool(ports.m_fetch)
        first |= bool(ports.rst)


@samples("placer")
def _placer(ports: Ports, given: dict[str, Any]) -> Sampler:
    targets, refused = {constant(f"TARGET_{name.upper()}"): name for name in _TARGETS}, False
    while True:
        yield
        if ports.taken("s_"):
            tickets("descriptors" if ports.s_fetch else targets.get(ports.s_target), ports.s_count == 1, refused)
        refused = bool(ports.s_valid and not ports.s_ready)


@samples("pass_sequencer")
def _pass_sequencer(ports: Ports, given: dict[str, Any]) -> Sampler:
    after, waited, since_scan = 0, False, 0
    yield  # the first reset
    while True:
        yield
        if ports.taken("pass_"):
            after, waited = ports.pass_after, False
        else:
            waited |= ports.loads_done < after
        since_scan = 0 if ports.scanning else since_scan + ports.running
        if ports.pass_done:
            turns(waited, "the memory" if since_scan > given["DRAIN"] + 1 else "the pipeline")


@samples("scanner")
def _scanner(ports: Ports, given: dict[str, Any]) -> Sampler:
    every, follows = (1 << given["TAPS"]) - 1, False
    yield  # the first reset
    while True:
        yield
        if ports.m_valid:
            inside = ports.m_inside
            padding({every: "none", 0: "all"}.get(inside, "after" if inside & 1 else "before"))
            if ports.m_last:
                calibration = _LAYOUT.unpack("window_t", ports.m_window)["calibration"]
                scans("calibration" if calibration else "result", bool(ports.m_first), not follows)
        follows = bool(ports.m_valid)


@samples("cnn_datapath")
def _cnn_datapath(ports: Ports, given: dict[str, Any]) -> Sampler:
    while True:
        yield
        if ports.start:
            fields = _LAYOUT.unpack("setup_t", ports.setup)
            for mode in _MODES:
                modes(mode, fields[mode])


@samples("cnn_engine")
def _cnn_engine(ports: Ports, given: dict[str, Any]) -> Sampler:
    read = None
    while True:
        yield
        if ports.taken("s_axil_r") and read == _STATUS.absolute_address:
            status = registers.fields(_STATUS, ports.s_axil_rdata)
            outcomes(None if status["busy"] else _ERRORS[status["error"]])
        read = ports.s_axil_araddr if ports.taken("s_axil_ar") else read
