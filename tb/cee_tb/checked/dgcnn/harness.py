"""The Python side of the HDL harnesses."""

from abc import ABC, abstractmethod
from pathlib import Path
from random import Random
from typing import Any, Literal

from cocotb.triggers import RisingEdge
from torch import Tensor

from cee_host import layout
from cee_host.dgcnn.driver import Accelerator, Results
from cee_host.layout import WORD
from cee_model.integer import IntegerModel
from cee_tb.checked.checker import PAGE
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.kit import clocking
from cee_tb.kit.axi.transports import HdlMemoryTransport

# Where a buffer lies in its pages, which are always drawn from the seed.
#   timed: always the same, so that the cycles do not depend on the seed
#   straddling: its last word is the first of a page, and so is a burst of its own
Placement = Literal["timed", "straddling", "anywhere"]


class Harness(ABC):
    results: Results | None = None  # what a host read after the latest run, if there is a host

    def __init__(self, dut: Any, job: DgcnnJob, model: IntegerModel, random: Random) -> None:
        self.dut, self.job, self.model, self.random = dut, job, model, random

    def place(self, tokens: int, placement: Placement) -> tuple[int, ...]:
        """The addresses of the input and the output, if there is a memory."""
        return ()

    @abstractmethod
    async def load_weights(self) -> None: ...

    @abstractmethod
    async def run(self, tokens: Tensor, *addresses: int) -> None:
        """Returns when every token has its result."""


class PipelineHarness(Harness):
    def __init__(self, dut: Any, job: DgcnnJob, model: IntegerModel, random: Random) -> None:
        super().__init__(dut, job, model, random)
        dut.play_weights.value = dut.play_tokens.value = dut.tokens.value = 0

    async def load_weights(self) -> None:
        Path("weights.bin").write_bytes(layout.verilog_order(layout.weight_image(self.model), self.job.lanes))
        await self._play(self.dut.play_weights, until=self.dut.weights_loaded)

    async def run(self, tokens: Tensor, *addresses: int) -> None:
        Path("tokens.bin").write_bytes(layout.verilog_order(layout.token_bytes(tokens), 2 * self.job.lanes))
        self.dut.tokens.value = len(tokens)
        await self._play(self.dut.play_tokens, until=self.dut.done)

    async def _play(self, switch: Any, until: Any) -> None:
        switch.value = 1
        await RisingEdge(until)
        switch.value = 0
        await clocking.cycles(self.dut, 2)


class AcceleratorHarness(Harness):
    INPUTS, OUTPUTS = range(24 << 20), range(24 << 20, 32 << 20)  # the harness's memory; each holds any chunk

    def __init__(self, dut: Any, job: DgcnnJob, model: IntegerModel, random: Random) -> None:
        super().__init__(dut, job, model, random)
        self.memory = HdlMemoryTransport(dut, job.memory_latency)
        self.driver = Accelerator(self.memory, job.rtl)

    def place(self, tokens: int, placement: Placement) -> tuple[int, ...]:
        given = layout.whole_words(2 * tokens * self.model.config.length)
        results = tokens * layout.result_bytes(self.model.config)
        offsets = {
            "timed": (-3 * WORD, given - 3 * WORD),  # off any burst boundary
            "straddling": (WORD - given, WORD - results),
            "anywhere": (None, None),
        }[placement]
        return self._draw(self.INPUTS, given, offsets[0]), self._draw(self.OUTPUTS, results, offsets[1])

    async def load_weights(self) -> None:
        await self.driver.load(self.model, self._draw(self.INPUTS, len(layout.weight_image(self.model))))

    async def run(self, tokens: Tensor, *addresses: int) -> None:
        output, size = addresses[1], len(tokens) * layout.result_bytes(self.model.config)
        await self.memory.poison(output, size)
        self.memory.allow_writes(output, output + size)
        self.results = await self.driver.run(tokens.numpy(), *addresses)

    def _draw(self, region: range, size: int, offset: int | None = None) -> int:
        page = self.random.choice(region[: -size - PAGE : PAGE])
        return page + (self.random.randrange(0, PAGE, WORD) if offset is None else offset % PAGE)


HARNESSES: dict[str, type[Harness]] = {"pipeline": PipelineHarness, "accelerator": AcceleratorHarness}
