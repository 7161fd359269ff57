"""Sends a job's tokens a chunk at a time, and checks what each layer gave."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from torch import Tensor

from cee_host import layout
from cee_host.dgcnn.driver import Results
from cee_model.folder import load_model
from cee_model.tokens import load_tokens
from cee_tb.checked.checker import Checker, StoppedError
from cee_tb.checked.dgcnn import capture
from cee_tb.checked.dgcnn.compare import Comparison, compare, wrong_count
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.checked.dgcnn.report import DgcnnReport
from cee_tb.checked.dgcnn.stages import read_tokens
from cee_tb.kit import clocking

CHUNK_VALUES = 1 << 23  # of all layers together
CHUNK_TOKENS = 4096

# Where a buffer lies in its pages, which are always drawn from the seed.
#   timed: always the same, so that the cycles do not depend on the seed
#   straddling: its last word is the first of a page, and so is a burst of its own
Placement = Literal["timed", "straddling", "anywhere"]


class DgcnnChecker(Checker[DgcnnJob, DgcnnReport]):
    def __init__(self, dut: Any, job: DgcnnJob) -> None:
        super().__init__(dut, job)
        self.model, self.config, self.tokens = load_model(job.model), job.config, load_tokens(job.input, job.config)
        self.read_back: Results | None = None  # by the host after the latest launch, if there is a host
        self.report.saturated_inputs = self.tokens.saturated
        self._wrong = self._cycles = self._intervals = 0  # in the chunks so far
        dut.record.value = 0

    @abstractmethod
    async def send_weights(self) -> None: ...

    @abstractmethod
    async def send_tokens(self, tokens: Tensor, *addresses: int) -> None:
        """Returns when every token has its result."""

    def place(self, tokens: int, placement: Placement) -> tuple[int, ...]:
        """The addresses of the input and the output, if there is a memory."""
        return ()

    async def check(self) -> None:
        await self.load_weights()
        await self.check_input()

    def chunks(self) -> Iterator[range]:
        size = self.job.chunk or min(max(2, CHUNK_VALUES // (self.config.length * self.config.layers)), CHUNK_TOKENS)
        numbers = range(len(self.tokens))
        return (numbers[start : start + size] for start in numbers[::size])

    def patience(self, transfers: int) -> float:
        """Cycles after which this many transfers must have hung."""
        return 4 * (transfers + 200) / (1 - self.job.stall) + 4 * (self.job.latency + self.job.memory_latency)

    async def load_weights(self) -> None:
        beats = len(layout.weight_image(self.model)) // self.job.lanes + 10 * self.config.layers
        if not await self.ends_within(self.patience(beats), self.send_weights()):
            raise StoppedError("the weights did not finish loading")

    async def run(self, numbers: Sequence[int], placement: Placement) -> tuple[capture.Capture, Comparison]:
        """Send these tokens, and check every stage."""
        config, lanes = self.config, self.job.lanes
        tokens = read_tokens(self.tokens, numbers)
        addresses = self.place(len(tokens), placement)
        self.launching(numbers, *addresses)
        self.dut.record.value = 1
        await clocking.cycles(self.dut, 1)
        transfers = len(tokens) * (config.length // lanes + config.classes)
        ended = await self.ends_within(self.patience(transfers), self.send_tokens(tokens, *addresses))
        await clocking.cycles(self.dut, 16)  # a stray beat would show now
        self.dut.record.value = 0
        await clocking.cycles(self.dut, 2)

        seen = capture.read(Path(), config, lanes)
        if ended and self.read_back and len(seen.results) == len(tokens):
            seen = seen.as_read_back(self.read_back)
        found = compare(self.model, tokens, numbers, seen)
        for first in found.firsts:
            self.report.note(first)
        self.report.mismatches = self.report.mismatches or found.wrong  # the chunks' count replaces this
        if (problem := wrong_count(seen, numbers, config.length, lanes)) or not ended:
            raise StoppedError(problem or "every result came out, but the job did not end")
        return seen, found

    async def time_first_token(self) -> None:
        """Measure on one token, alone and unstalled."""
        self.set_stall(0)
        alone, _ = await self.run([0], "anywhere")
        self.report.latency_cycles = int(alone.result_cycles[0]) - alone.first_beat_cycle
        spans = [cycles[[0, -1]] - alone.first_beat_cycle for cycles in alone.layer_cycles]
        self.report.layer_spans = [(int(first), int(last)) for first, last in spans]
        self.report.layer_latency_cycles = self.report.layer_spans[0][1]
        self.set_stall(self.job.stall)

    async def check_input(self) -> None:
        await self.time_first_token()
        await self.check_chunks()
        if not self._intervals:  # one takes two tokens
            self._time((await self.run([0, 0], "timed"))[0])
        self.report.cycles_per_token = round(self._cycles / self._intervals, 2)

    async def check_chunks(self) -> None:
        for numbers in self.chunks():
            await self.check_chunk(numbers)

    async def check_chunk(self, numbers: Sequence[int]) -> None:
        seen, found = await self.run(numbers, "timed")
        self.count_wrong(found.wrong)
        self.account(seen, found)
        self._time(seen)

    def count_wrong(self, values: int) -> None:
        self._wrong += values
        self.report.mismatches = self._wrong or self.report.mismatches

    def _time(self, seen: capture.Capture) -> None:
        self._cycles += int(seen.result_cycles[-1] - seen.result_cycles[0])
        self._intervals += len(seen.result_cycles) - 1

    def account(self, seen: capture.Capture, found: Comparison) -> None:
        report, results = self.report, seen.results
        report.tokens += len(results)
        report.saturated_tokens += int(np.count_nonzero(results[:, -1] & layout.SATURATED))
        report.saturated_by_layer = np.add(report.saturated_by_layer, found.saturated).tolist()
        if seen.job_cycles:
            report.job_cycles = (report.job_cycles or 0) + seen.job_cycles
        self.keep("logits", results[:, :-2])
        self.keep("argmax", results[:, -2])
        if self.job.keep_layers:
            self.keep("layers", np.stack([out.reshape(len(results), -1) for out in seen.layers], axis=1))
