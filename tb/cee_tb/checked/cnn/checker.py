"""Starts the engine once a batch, and has every layer compared."""

from typing import Any

from torch import Tensor

from cee_host.cnn.driver import CnnEngine
from cee_host.layout import WORD
from cee_tb.checked.checker import PAGE, Checker, StoppedError
from cee_tb.checked.cnn.compare import compare
from cee_tb.checked.cnn.job import CnnJob
from cee_tb.checked.cnn.probe import Probe
from cee_tb.checked.cnn.report import CnnReport
from cee_tb.kit import clocking
from cee_tb.kit.axi.transports import HdlMemoryTransport


class CnnChecker(Checker[CnnJob, CnnReport]):
    def __init__(self, dut: Any, job: CnnJob) -> None:
        super().__init__(dut, job)
        self.memory = HdlMemoryTransport(dut, job.memory_latency)
        self.device, self.probe = CnnEngine(self.memory, job.rtl), Probe()

    async def check(self) -> None:
        job, loaded, arena = self.job, None, 0
        for numbers in job.batches():
            if (program := job.programs[len(numbers)]) is not loaded:
                loaded = program
                # A whole number of pages, so that the bursts, and so the cycles, do not depend on the seed.
                arena = self.random.randrange(0, (job.memory_words - program.words) * WORD + 1, PAGE)
                await clocking.within(1000, self.device.load(program, arena))
            self.memory.allow_writes(arena + program.scratch * WORD, arena + program.words * WORD)
            self.launching(numbers, arena)
            self.probe.forget_writes()
            inputs = job.inputs(numbers)
            patience = 2 * (job.predicted_cycles[len(numbers)] + 1000) / (1 - job.stall) ** 2
            if not await self.ends_within(patience, self.device.run(inputs)):
                began = max([self.report.launch.time_ns, *(end for *_, end in self.probe.new_passes())])
                layer = await clocking.within(100, self.device.current_layer())
                raise StoppedError(f"the engine hung in {layer}, which began at {began} ns")
            compare(self.report, program, inputs, self.probe.layers(program, arena), self._keep_layer)

    def _keep_layer(self, index: int, values: Tensor) -> None:
        self.keep(f"layer{index}", values.numpy())
