"""How weights and tokens reach each top: as streams that are played from files, or through the driver."""

from pathlib import Path
from typing import Any

from cocotb.triggers import RisingEdge
from torch import Tensor

from cee_host import layout
from cee_host.dgcnn.driver import Accelerator, Results
from cee_host.layout import WORD
from cee_tb.checked.checker import PAGE
from cee_tb.checked.dgcnn.checker import DgcnnChecker, Placement
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.kit import clocking
from cee_tb.kit.axi.transports import HdlMemoryTransport

SHORT_JOB = 8  # about the most tokens in the launch whose size is drawn


class PipelineChecker(DgcnnChecker):
    def __init__(self, dut: Any, job: DgcnnJob) -> None:
        super().__init__(dut, job)
        dut.play_weights.value = dut.play_tokens.value = dut.tokens.value = 0

    async def send_weights(self) -> None:
        Path("weights.bin").write_bytes(layout.verilog_order(layout.weight_image(self.model), self.job.lanes))
        await self._play(self.dut.play_weights, until=self.dut.weights_loaded)

    async def send_tokens(self, tokens: Tensor, *addresses: int) -> None:
        Path("tokens.bin").write_bytes(layout.verilog_order(layout.token_bytes(tokens), 2 * self.job.lanes))
        self.dut.tokens.value = len(tokens)
        await self._play(self.dut.play_tokens, until=self.dut.done)

    async def _play(self, switch: Any, until: Any) -> None:
        switch.value = 1
        await RisingEdge(until)
        switch.value = 0
        await clocking.cycles(self.dut, 2)


class AcceleratorChecker(DgcnnChecker):
    INPUTS, OUTPUTS = range(24 << 20), range(24 << 20, 32 << 20)  # the harness's memory; each holds any chunk

    def __init__(self, dut: Any, job: DgcnnJob) -> None:
        super().__init__(dut, job)
        self.memory = HdlMemoryTransport(dut, job.memory_latency)
        self.driver = Accelerator(self.memory, job.rtl)

    async def check(self) -> None:
        await super().check()
        # At least two words each way, so that the last bursts are not also the first.
        count = self.random.randint(2, SHORT_JOB) + WORD // (2 * self.config.length)
        await self.run(sorted(n % len(self.tokens) for n in range(count)), "straddling")

    def place(self, tokens: int, placement: Placement) -> tuple[int, ...]:
        given = layout.whole_words(2 * tokens * self.config.length)
        results = tokens * layout.result_bytes(self.config)
        offsets = {
            "timed": (-3 * WORD, given - 3 * WORD),  # off any burst boundary
            "straddling": (WORD - given, WORD - results),
            "anywhere": (None, None),
        }[placement]
        return self._draw(self.INPUTS, given, offsets[0]), self._draw(self.OUTPUTS, results, offsets[1])

    async def send_weights(self) -> None:
        await self.driver.load(self.model, self._draw(self.INPUTS, len(layout.weight_image(self.model))))

    async def send_tokens(self, tokens: Tensor, *addresses: int) -> None:
        output, size = addresses[1], len(tokens) * layout.result_bytes(self.config)
        await self.memory.poison(output, size)
        self.memory.allow_writes(output, output + size)
        self.read_back = await self.classify(tokens, *addresses)

    async def classify(self, tokens: Tensor, *addresses: int) -> Results:
        return await self.driver.run(tokens.numpy(), *addresses)

    def _draw(self, region: range, size: int, offset: int | None = None) -> int:
        page = self.random.choice(region[: -size - PAGE : PAGE])
        return page + (self.random.randrange(0, PAGE, WORD) if offset is None else offset % PAGE)
