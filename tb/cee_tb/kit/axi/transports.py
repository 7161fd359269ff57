"""The driver's `Transport` in a simulation: on cocotbext-axi for the benches, or on a memory in HDL for long runs."""

import logging
from pathlib import Path
from typing import Any

from cocotb.triggers import RisingEdge
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam, AxiResp

from cee_host import layout
from cee_tb.kit import clocking


class _Interrupt:
    dut: Any

    async def wait_for_interrupt(self) -> None:
        if not self.dut.irq.value:
            await RisingEdge(self.dut.irq)


class PythonMemoryTransport(_Interrupt):
    """With cocotbext-axi's master and RAM, which run every beat in Python. Make it before the reset."""

    def __init__(self, dut: Any, clock: Any, reset: Any, reset_level: bool = True) -> None:
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        self.dut = dut
        self.master = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), clock, reset, reset_level)
        size = 2 ** min(len(dut.m_axi_araddr), 62)
        self.ram = AxiRam(AxiBus.from_prefix(dut, "m_axi"), clock, reset, reset_level, size=size)

    async def read_register(self, offset: int) -> int:
        answer = await self.master.read(offset, 4)
        assert answer.resp == AxiResp.OKAY
        return int.from_bytes(answer.data, "little")

    async def write_register(self, offset: int, value: int) -> None:
        answer = await self.master.write(offset, value.to_bytes(4, "little"))
        assert answer.resp == AxiResp.OKAY

    async def read_memory(self, address: int, size: int) -> bytes:
        return bytes(self.ram.read(address, size))

    async def write_memory(self, address: int, data: bytes) -> None:
        self.ram.write(address, data)


class HdlMemoryTransport(_Interrupt):
    """With `hdl/axi_memory.sv`, whose contents come and go through a file. Addresses are whole words.

    It drives the control port itself: an idle master watches a dozen signals, which takes a third of a long run.
    """

    FILE = Path("memory.bin")

    def __init__(self, dut: Any, latency: int) -> None:
        self.dut = dut
        self._drive(awvalid=0, wvalid=0, arvalid=0, bready=1, rready=1, wstrb=0xF)
        dut.host_put.value = dut.host_get.value = 0
        dut.latency.value = latency
        self.allow_writes(0, 0)

    async def read_register(self, offset: int) -> int:
        await self._access(["ar"], "r", araddr=offset)
        return int(self.dut.s_axil_rdata.value)

    async def write_register(self, offset: int, value: int) -> None:
        await self._access(["aw", "w"], "b", awaddr=offset, wdata=value)

    def allow_writes(self, start: int, end: int) -> None:
        """A write by the engine to any other address ends the simulation."""
        self.dut.writable_from.value, self.dut.writable_to.value = start // layout.WORD, end // layout.WORD

    async def poison(self, address: int, size: int) -> None:
        """Fill an output buffer, so that an earlier answer cannot stand in for a write that is missing."""
        await self.write_memory(address, b"\x55" * size)

    async def read_memory(self, address: int, size: int) -> bytes:
        await self._copy(self.dut.host_get, address, size)
        return self.FILE.read_bytes()[:size]

    async def write_memory(self, address: int, data: bytes) -> None:
        self.FILE.write_bytes(layout.verilog_order(data, layout.WORD))
        await self._copy(self.dut.host_put, address, len(data))

    def _drive(self, **values: int) -> None:
        for name, value in values.items():
            self.dut[f"s_axil_{name}"].value = value

    async def _access(self, requests: list[str], response: str, **payload: int) -> None:
        """Returns at the edge that takes the response."""
        await RisingEdge(self.dut.clk)
        self._drive(**payload, **{f"{channel}valid": 1 for channel in requests})
        while True:
            await RisingEdge(self.dut.clk)
            if not requests and self.dut[f"s_axil_{response}valid"].value:
                break
            taken = [channel for channel in requests if self.dut[f"s_axil_{channel}ready"].value]
            self._drive(**{f"{channel}valid": 0 for channel in taken})
            requests = [channel for channel in requests if channel not in taken]
        assert self.dut[f"s_axil_{response}resp"].value == AxiResp.OKAY

    async def _copy(self, strobe: Any, address: int, size: int) -> None:
        assert address % layout.WORD == 0
        await RisingEdge(self.dut.clk)
        self.dut.host_word.value = address // layout.WORD
        self.dut.host_words.value = layout.whole_words(size) // layout.WORD
        strobe.value = 1
        await RisingEdge(self.dut.clk)
        strobe.value = 0
        await clocking.cycles(self.dut, 1)
