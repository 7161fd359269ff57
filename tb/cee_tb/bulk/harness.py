"""The Python side of the HDL harnesses."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from cocotb.triggers import RisingEdge
from torch import Tensor

from cee_model.integer import IntegerModel
from cee_tb import clocking, layout, stalls
from cee_tb.bulk.job import Job
from cee_tb.host.accelerator import Accelerator, Results
from cee_tb.transports import HdlMemoryTransport


class Harness(ABC):
    def __init__(self, dut: Any, job: Job, model: IntegerModel) -> None:
        self.dut, self.job, self.model = dut, job, model
        dut.seed.value = job.seed % 2**32
        dut.record.value = 0
        self.set_stall(job.stall)

    def set_stall(self, chance: float) -> None:
        self.dut.stall_chance.value = stalls.threshold(chance)

    @abstractmethod
    async def load_weights(self) -> None: ...

    @abstractmethod
    async def run(self, tokens: Tensor) -> Results | None:
        """Returns when every token has its result, with what a host then reads, if there is a host."""


class PipelineHarness(Harness):
    def __init__(self, dut: Any, job: Job, model: IntegerModel) -> None:
        super().__init__(dut, job, model)
        dut.play_weights.value = dut.play_tokens.value = dut.tokens.value = 0

    async def load_weights(self) -> None:
        Path("weights.bin").write_bytes(layout.verilog_order(layout.weight_image(self.model), self.job.lanes))
        await self._play(self.dut.play_weights, until=self.dut.weights_loaded)

    async def run(self, tokens: Tensor) -> None:
        Path("tokens.bin").write_bytes(layout.verilog_order(layout.token_bytes(tokens), 2 * self.job.lanes))
        self.dut.tokens.value = len(tokens)
        await self._play(self.dut.play_tokens, until=self.dut.done)

    async def _play(self, switch: Any, until: Any) -> None:
        switch.value = 1
        await RisingEdge(until)
        switch.value = 0
        await clocking.cycles(self.dut, 2)


class AcceleratorHarness(Harness):
    # Off any burst boundary, and just short of a 4 KiB one.
    INPUT = 4096 - 3 * layout.WORD

    def __init__(self, dut: Any, job: Job, model: IntegerModel) -> None:
        super().__init__(dut, job, model)
        dut.latency.value = job.memory_latency
        dut.writable_from.value = dut.writable_to.value = 0
        self.driver = Accelerator(HdlMemoryTransport(dut))

    async def load_weights(self) -> None:
        await self.driver.load(self.model, self.INPUT)

    async def run(self, tokens: Tensor) -> Results:
        output = self.INPUT + layout.whole_words(2 * tokens.numel())
        size = len(tokens) * layout.result_bytes(self.model.config)
        # An earlier run of the same tokens must not stand in for this one.
        await self.driver.transport.write_memory(output, b"\x55" * size)
        self.dut.writable_from.value = output // layout.WORD
        self.dut.writable_to.value = (output + size) // layout.WORD
        return await self.driver.run(tokens.numpy(), self.INPUT, output)


HARNESSES: dict[str, type[Harness]] = {"pipeline": PipelineHarness, "accelerator": AcceleratorHarness}
