"""Starts the engine once a batch, and holds what each layer wrote to the golden model."""

from pathlib import Path
from typing import Any

from torch import Tensor
from torch.nn.functional import pad

from cee_host.cnn.compiler import Program
from cee_host.cnn.driver import CnnEngine
from cee_host.layout import WORD
from cee_model.cnn import integer
from cee_tb.checked.checker import PAGE, Checker, StoppedError
from cee_tb.checked.cnn.job import PASSES, CnnJob
from cee_tb.checked.cnn.report import CnnReport, PixelMismatch
from cee_tb.checked.cnn.stages import explain
from cee_tb.kit import clocking
from cee_tb.kit.axi.transports import HdlMemoryTransport


class CnnChecker(Checker[CnnJob, CnnReport]):
    def __init__(self, dut: Any, job: CnnJob) -> None:
        super().__init__(dut, job)
        self.memory = HdlMemoryTransport(dut, job.memory_latency)
        self.device, self.passes_read = CnnEngine(self.memory, job.rtl), 0

    async def check(self) -> None:
        job, loaded, arena = self.job, None, 0
        for numbers in job.batches():
            if (program := job.programs[len(numbers)]) is not loaded:
                loaded = program
                # A whole number of pages, so that the bursts, and so the cycles, do not depend on the seed.
                arena = self.random.randrange(0, (job.memory_words - program.words) * WORD + 1, PAGE)
                await clocking.within(1000, self.device.load(program, arena))
            for output in program.tensors[1:]:
                await self.memory.poison(arena + output.start * WORD, output.words * WORD)
            self.memory.allow_writes(arena + program.scratch * WORD, arena + program.words * WORD)
            self.launching(numbers, arena)
            images = job.images(numbers)
            patience = 2 * (job.predicted_cycles[len(numbers)] + 1000) / (1 - job.stall) ** 2
            if not await self.ends_within(patience, self.device.run(images)):
                began = max([self.report.launch.time_ns, *(end for *_, end in self.new_passes())])
                layer = await clocking.within(100, self.device.current_layer())
                raise StoppedError(f"the engine hung in {layer}, which began at {began} ns")
            self.account(program)
            written = [await self.device.tensor(index) for index in range(1, len(program.tensors))]
            for slot, number in enumerate(numbers):
                self.compare(number, images[slot : slot + 1], [tensor[slot] for tensor in written])

    def new_passes(self) -> list[list[int]]:
        """Of each pass that has ended since the last call: its cycles, words read, words written and end in ns."""
        with Path(PASSES).open() as file:
            file.seek(self.passes_read)
            lines, self.passes_read = file.read().splitlines(), file.tell()
        return [[*map(int, line.split())] for line in lines]

    def account(self, program: Program) -> None:
        if len(passes := self.new_passes()) != len(program.passes):
            raise StoppedError(f"the engine ran {len(passes)} passes where {len(program.passes)} were due")
        for each, (cycles, reads, writes, _) in zip(program.passes, passes, strict=True):
            layer = self.report.layers[each.layer]
            layer.cycles += cycles
            layer.read_bytes += reads * WORD
            layer.written_bytes += writes * WORD

    def compare(self, number: int, image: Tensor, written: list[Tensor]) -> None:
        """`written` has the channels that fill each layer's last block, which must be zero."""
        report, tensors = self.report, integer.run(self.job.network, image)
        for index, (layer, actual) in enumerate(zip(self.job.network.layers, written, strict=True)):
            self.keep(f"layer{index}", actual[: layer.shape[0]].numpy())
            expected = pad(tensors[index + 1][0], (0, 0, 0, 0, 0, len(actual) - layer.shape[0]))
            wrong = (expected != actual).nonzero()
            report.layers[index].mismatches += len(wrong)
            report.mismatches += len(wrong)
            if len(wrong) and (report.first_mismatch is None or index < report.first_mismatch.layer):
                channel, row, column = at = tuple(wrong[0].tolist())
                first = PixelMismatch(
                    layer=index,
                    name=layer.name,
                    image=number,
                    slot=number % self.job.batch,
                    channel=channel,
                    row=row,
                    column=column,
                    expected=int(expected[at]),
                    actual=int(actual[at]),
                    inputs=explain(layer, tensors, channel, row, column),
                )
                report.note(first)
