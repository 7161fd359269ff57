"""Controller states against faults, job outcomes, and what the buses carried."""

from typing import Any

from cee_host import registers
from cee_tb.kit.cover.monitor import Ports, Sampler, samples
from cee_tb.kit.cover.points import point
from cee_tb.kit.cover.streams import STALLS, stall

_MAP = registers.registers(registers.DGCNN)
_COMMANDS = registers.names(_MAP["command"])
_ERRORS = registers.names(_MAP["status"])
_UPSETS = ("reset", "abort", "engine error", "read SLVERR", "read DECERR", "write SLVERR", "write DECERR")
_ONLY_IN_A_RUN = ("WRITE_SLVERR", "WRITE_DECERR", "EMPTY", "OVERLAP", "NO_WEIGHTS")
_CHANNELS = ("m_axi_ar", "m_axi_aw", "m_axi_w", "s_axil_b", "s_axil_r")

upsets = point("controller.upsets", state=("idle", "working", "draining", "ending"), upset=_UPSETS)
outcomes = point(
    "accelerator.outcomes",
    [("LOAD", error) for error in _ONLY_IN_A_RUN],
    job=("LOAD", "RUN"),
    error=[name for name in _ERRORS.values() if name != "BAD_DESCRIPTOR"],
)
flags = point("accelerator.flags", flag=("busy", "weights_loaded", "saturated", "refused"), value=(0, 1))
bursts = point("axi.bursts", channel=_CHANNELS[:2], size=("one word", "part", "whole"), ends_a_page=(False, True))
bus_stalls = point("axi.stalls", channel=_CHANNELS, length=STALLS)
write_order = point("axi.write_order", port=("m_axi", "s_axil"), first=("address", "data"))


@samples("job_sequencer")
def _job_sequencer(ports: Ports, given: dict[str, Any]) -> Sampler:
    yield  # the first reset
    while True:
        yield
        state = "ending" if ports.ending else "draining" if ports.halt else "working" if ports.busy else "idle"
        faults = [fault == code for fault in (ports.read_fault, ports.write_fault) for code in (2, 3)]
        for upset, present in zip(_UPSETS, [ports.rst, ports.abort_job, ports.engine_error, *faults], strict=True):
            if present:
                upsets(state, upset)


@samples("accelerator")
def _accelerator(ports: Ports, given: dict[str, Any]) -> Sampler:
    waited, lead = dict.fromkeys(_CHANNELS, 0), {"m_axi": 0, "s_axil": 0}
    job, address, data, read = None, 0, 0, 0
    yield  # the first reset
    while True:
        yield
        if ports.rst:
            job, lead = None, dict.fromkeys(lead, 0)
            continue
        taken = {channel for channel in (*_CHANNELS, "s_axil_aw", "s_axil_w", "s_axil_ar") if ports.taken(channel)}
        for channel in _CHANNELS:
            if channel in taken:
                bus_stalls(channel, stall(waited[channel]))
            waited[channel] = 0 if channel in taken else waited[channel] + getattr(ports, f"{channel}valid")
        for channel in taken & {*_CHANNELS[:2]}:
            words = getattr(ports, f"{channel}len") + 1
            size = {1: "one word", given["BURST"]: "whole"}.get(words, "part")
            bursts(channel, size, (getattr(ports, f"{channel}addr") + 64 * words) % 4096 == 0)
        for port in lead:
            data_ends = f"{port}_w" in taken and (port == "s_axil" or bool(ports.m_axi_wlast))
            if step := (f"{port}_aw" in taken) - data_ends:
                lead[port] += step
                write_order(port, {1: "address", -1: "data"}.get(lead[port] * (lead[port] == step)))

        address = ports.s_axil_awaddr if "s_axil_aw" in taken else address
        data = ports.s_axil_wdata if "s_axil_w" in taken else data
        if "s_axil_b" in taken and address == _MAP["command"].absolute_address:
            job = job or {"LOAD": "LOAD", "RUN": "RUN"}.get(_COMMANDS[data & 3])
        if "s_axil_r" in taken and read == _MAP["status"].absolute_address:
            status = registers.fields(_MAP["status"], ports.s_axil_rdata)
            for name, value in status.items():
                flags(name, value)
            if not status["busy"]:
                outcomes(job, _ERRORS[status["error"]])
                job = None
        read = ports.s_axil_araddr if "s_axil_ar" in taken else read
