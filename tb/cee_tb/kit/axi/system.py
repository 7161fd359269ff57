"""An engine on cocotbext-axi's RAM, with stalls, bus errors and a watch on every AXI rule."""

import random
from collections.abc import Iterator
from typing import Any, Self

from cocotb.triggers import RisingEdge
from cocotbext.axi import AxiResp

from cee_host.device import Device, Outcome
from cee_host.layout import WORD
from cee_tb.kit import clocking
from cee_tb.kit.axi.transports import PythonMemoryTransport
from cee_tb.kit.bench import Bench
from cee_tb.kit.streams import Port, StreamMonitor, pauses

_BURST = ("id", "addr", "len", "size", "burst", "cache", "prot")


def bus_error(channel: str, response: AxiResp) -> str:
    """The error with which a job ends after this response on "r" or "b"."""
    return f"{'READ' if channel == 'r' else 'WRITE'}_{response.name}"


class AxiSystem(Bench):
    driver: Device  # the subclass makes it, on `bus`

    def __init__(self, dut: Any) -> None:
        super().__init__(dut)
        self.bus = PythonMemoryTransport(dut, dut.clk, dut.rst)
        reads, writes, host = self.bus.ram.read_if, self.bus.ram.write_if, self.bus.master
        self.channels = {
            "ar": reads.ar_channel,
            "r": reads.r_channel,
            "aw": writes.aw_channel,
            "w": writes.w_channel,
            "b": writes.b_channel,
            "host aw": host.write_if.aw_channel,
            "host w": host.write_if.w_channel,
            "host b": host.write_if.b_channel,
            "host ar": host.read_if.ar_channel,
            "host r": host.read_if.r_channel,
        }
        for name in ("ar", "r", "aw", "w", "b"):
            self.channels[name].queue_occupancy_limit = 16  # a memory with many bursts open
        self.readable = self.writable = range(0)
        self.fault: tuple[str, int, AxiResp] | None = None  # on "r" or "b", after so many good responses
        self.beats_due = self.responses_due = 0
        self._corrupt("r")
        self._corrupt("b")
        self.monitors = {
            prefix: StreamMonitor(Port(dut, prefix, fields), [dut.rst])
            for prefix, fields in [
                ("m_axi_ar", _BURST),
                ("m_axi_aw", _BURST),
                ("m_axi_w", ("data", "strb", "last")),
                ("m_axi_r", ("resp",)),
                ("m_axi_b", ("resp",)),
                ("s_axil_b", ("resp",)),
                ("s_axil_r", ("data", "resp")),
            ]
        }
        for prefix, monitor in self.monitors.items():
            monitor.add_callback(lambda beat, channel=prefix: self._saw(channel, beat))

    @classmethod
    async def started(cls, dut: Any, stall: float = 0) -> Self:
        system = cls(dut)
        await system.start()
        system.stall(stall)
        return system

    def stall(self, chance: float) -> None:
        """Let each channel pause at random, about this often or not at all."""
        for channel in self.channels.values():
            self.pause(channel, pauses(chance) if chance and random.random() < 0.7 else None)

    def pause(self, channel: Any, pattern: Iterator[bool] | None) -> None:
        channel.set_pause_generator(pattern)
        channel.pause = False

    async def end(self, *allowed: str) -> Outcome:
        """Wait for the job, which must end with one of these errors, or else with none, and leave the bus quiet."""
        outcome = await self.driver.wait()
        assert outcome.error in (allowed or ["NONE"]), f"the job ended with {outcome.error}"
        self.assert_quiet()
        self.fault = None
        return outcome

    def assert_control_ready(self) -> None:
        assert all(self.dut[f"s_axil_{name}ready"].value for name in ("aw", "w", "ar")), "an idle port must be ready"

    def assert_quiet(self) -> None:
        assert (self.beats_due, self.responses_due) == (0, 0), "the job ended with bursts under way"
        assert not (self.dut.m_axi_arvalid.value or self.dut.m_axi_awvalid.value or self.dut.m_axi_wvalid.value)

    async def reset(self) -> None:
        await RisingEdge(self.dut.clk)
        await clocking.reset(self.dut)
        await RisingEdge(self.dut.clk)
        self.beats_due = self.responses_due = 0
        self.assert_quiet()

    def _corrupt(self, name: str) -> None:
        send = self.channels[name].send

        async def corrupted(beat: Any) -> None:
            if self.fault and self.fault[0] == name:
                _, wait, response = self.fault
                self.fault = (name, wait - 1, response) if wait else None
                if not wait:
                    setattr(beat, f"{name}resp", response)
                    beat.rdata = random.getrandbits(8 * WORD)
            await send(beat)

        self.channels[name].send = corrupted

    def _saw(self, channel: str, beat: dict[str, int]) -> None:
        if channel in ("m_axi_ar", "m_axi_aw"):
            first, size = beat["addr"], (beat["len"] + 1) * WORD
            allowed = self.readable if channel == "m_axi_ar" else self.writable
            assert first in allowed and first + size - WORD in allowed, f"a stray burst on {channel}: {beat}"
            assert first % WORD == 0 and first % 4096 + size <= 4096, f"an illegal burst on {channel}: {beat}"
            assert [beat[name] for name in ("id", "size", "burst", "cache", "prot")] == [0, 6, 1, 3, 0]
            self.beats_due += (beat["len"] + 1) * (channel == "m_axi_ar")
            self.responses_due += channel == "m_axi_aw"
        self.beats_due -= channel == "m_axi_r"
        self.responses_due -= channel == "m_axi_b"
