"""Sends a bulk job's tokens a chunk at a time, inside the simulator, and checks what each stage gave."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from cocotb.triggers import SimTimeoutError
from torch import Tensor

from cee_model.folder import load_model
from cee_model.integer import IntegerModel
from cee_model.tokens import load_tokens
from cee_tb import clocking, layout, timing
from cee_tb.bulk import capture, compare
from cee_tb.bulk.harness import HARNESSES, Harness
from cee_tb.bulk.job import Job, Report

CHUNK_VALUES = 1 << 23  # of all layers together
CHUNK_TOKENS = 4096


class StoppedError(Exception):
    """Data stopped, or there was too much of it: nothing after that can be lined up."""


@dataclass
class Checker:
    dut: Any
    job: Job
    model: IntegerModel
    harness: Harness
    report: Report = field(default_factory=Report)

    def __post_init__(self) -> None:
        self.latency = timing.predict(self.model.config, self.job.lanes, self.job.rtl).latency_cycles
        self.tokens = load_tokens(self.job.input, self.model.config)
        self.report.layers_checked = self.model.config.layers

    @classmethod
    async def started(cls, dut: Any, job: Job) -> Self:
        model = load_model(job.model)
        checker = cls(dut, job, model, HARNESSES[job.top](dut, job, model))
        await clocking.start(dut)
        return checker

    def chunks(self) -> Iterator[tuple[int, Tensor]]:
        """Each with the number of its first token."""
        config = self.model.config
        size = self.job.chunk or min(max(2, CHUNK_VALUES // (config.length * config.layers)), CHUNK_TOKENS)
        for start in range(0, len(self.tokens), size):
            yield start, self.tokens.read(start, start + size)

    def patience(self, transfers: int) -> float:
        """Cycles after which this many transfers must have hung."""
        return 4 * (transfers + 200) / (1 - self.job.stall) + 4 * (self.latency + self.job.memory_latency)

    async def load_weights(self) -> None:
        beats = len(layout.weight_image(self.model)) // self.job.lanes + 10 * self.model.config.layers
        try:
            await clocking.within(self.patience(beats), self.harness.load_weights())
        except SimTimeoutError:
            raise StoppedError("time-out: the weights did not finish loading") from None

    async def run(self, tokens: Tensor, first_token: int) -> tuple[capture.Capture, int]:
        """Send tokens and check every stage. Returns what came out, and how many values were wrong."""
        config, lanes, hung, read_back = self.model.config, self.job.lanes, False, None
        self.dut.record.value = 1
        await clocking.cycles(self.dut, 1)
        try:
            transfers = len(tokens) * (config.length // lanes + config.classes)
            read_back = await clocking.within(self.patience(transfers), self.harness.run(tokens))
        except SimTimeoutError:
            hung = True
        await clocking.cycles(self.dut, 16)  # a stray beat would show now
        self.dut.record.value = 0
        await clocking.cycles(self.dut, 2)

        seen, wrong = capture.read(Path(), config, lanes), 0
        if read_back and len(seen.results) == len(tokens):
            seen = seen.as_read_back(read_back)
        for count, first in compare.mismatches(self.model, tokens, seen, first_token):
            wrong += count
            if self.report.first_mismatch is None or first.place < self.report.first_mismatch.place:
                self.report.first_mismatch = first
        problem = compare.wrong_count(seen, tokens.shape, lanes, first_token)
        if hung or problem:
            self.report.mismatches += wrong
            raise StoppedError(("time-out: " if hung else "") + (problem or "the run did not end"))
        return seen, wrong

    async def time_first_token(self, token: Tensor) -> int:
        """Measure on one token, alone and unstalled. Returns how many values were wrong."""
        self.harness.set_stall(0)
        alone, wrong = await self.run(token, 0)
        self.report.latency_cycles = int(alone.result_cycles[0]) - alone.first_beat_cycle
        spans = [cycles[[0, -1]] - alone.first_beat_cycle for cycles in alone.layer_cycles]
        self.report.layer_spans = [(int(first), int(last)) for first, last in spans]
        self.report.layer_latency_cycles = self.report.layer_spans[0][1]
        self.harness.set_stall(self.job.stall)
        return wrong

    async def check_input(self) -> None:
        wrong_alone = await self.time_first_token(self.tokens.read(0, 1))
        cycles = intervals = 0
        for start, batch in self.chunks():
            seen, wrong = await self.run(batch, start)
            self.report.mismatches += wrong
            self.report.tokens += len(batch)
            self.keep(seen)
            if seen.job_cycles:
                self.report.job_cycles = (self.report.job_cycles or 0) + seen.job_cycles
            if len(self.tokens) == 1:  # an interval takes two
                seen, wrong = await self.run(batch.repeat(2, 1), 0)
                wrong_alone += wrong
            cycles += int(seen.result_cycles[-1] - seen.result_cycles[0])
            intervals += len(seen.result_cycles) - 1
        self.report.cycles_per_token = round(cycles / intervals, 2)
        # The first token's extra runs count only if they alone went wrong, so nothing counts twice.
        self.report.mismatches = self.report.mismatches or wrong_alone

    def keep(self, seen: capture.Capture) -> None:
        with Path("kept_results.bin").open("ab") as file:
            seen.results.astype(np.int16).tofile(file)
        if self.job.keep_layers:
            by_token = np.stack([out.reshape(len(seen.results), -1) for out in seen.layers], axis=1)
            with Path("kept_layers.bin").open("ab") as file:
                by_token.astype(np.int16).tofile(file)
