"""Runs each batch on the engine, and then the accelerator on what it wrote. Every layer of both is compared."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cocotb.triggers import SimTimeoutError
from numpy.typing import ArrayLike
from torch import Tensor

from cee_host.cnn.compiler import Program
from cee_host.dgcnn.driver import Results
from cee_host.layout import WORD
from cee_host.system import System, Written
from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_model.text.integer_encoder import Batch
from cee_tb.checked.checker import PAGE, StoppedError
from cee_tb.checked.cnn.compare import compare
from cee_tb.checked.cnn.probe import Probe
from cee_tb.checked.cnn.report import CnnReport
from cee_tb.checked.dgcnn.checker import Placement
from cee_tb.checked.dgcnn.tops import AcceleratorChecker
from cee_tb.checked.job import kept_file
from cee_tb.checked.system.job import ARENAS, SystemJob
from cee_tb.checked.system.ports import DevicePort
from cee_tb.checked.system.report import EncoderMismatch, SystemReport
from cee_tb.kit import clocking


class SystemChecker(AcceleratorChecker):
    job: SystemJob
    report: SystemReport

    def __init__(self, dut: Any, job: SystemJob) -> None:
        super().__init__(dut, job)
        engine, accelerator = DevicePort(self.memory, accelerator=False), DevicePort(self.memory, accelerator=True)
        accelerator.take_turn()
        self.system, self.probe = System(engine, accelerator, job.rtl), Probe()
        self.driver = self.system.accelerator
        self._source: Written | None = None  # of the accelerator's job; with none, the host supplies the tokens
        self._tokens = torch.zeros(len(self.tokens), self.config.length, dtype=torch.int16)  # as the engine wrote them

    async def check_chunks(self) -> None:
        job, read = self.job, set()
        for batch, sentences, cost in zip(job.batches, job.sentences, job.costs, strict=True):
            for written in await self._encode(batch, sentences, cost.cycles):
                self._source = written
                await self.check_chunk(written.characters)
                read |= {*written.characters}
        self._source = None
        for numbers in self.chunks():  # what is in no sentence has a token of zeros
            if unread := [number for number in numbers if number not in read]:
                await self.check_chunk(unread)
        self.report.saturated_inputs = int(((self._tokens == DATA_MIN) | (self._tokens == DATA_MAX)).sum())
        super().keep("tokens", self._tokens.numpy())

    def place(self, tokens: int, placement: Placement) -> tuple[int, ...]:
        drawn, output = super().place(tokens, placement)
        return self._source.address if self._source else drawn, output

    async def classify(self, tokens: Tensor, *addresses: int) -> Results:
        if self._source:
            return await self.system.classify(self._source, addresses[1])
        return await super().classify(tokens, *addresses)

    def keep(self, name: str, values: ArrayLike) -> None:
        """Sentences run by length, so each row goes to its character's place."""
        rows, file = np.asarray(values), kept_file(name, Path())
        shape = len(self.tokens), *rows.shape[1:]
        np.memmap(file, np.int16, "r+" if file.exists() else "w+", shape=shape)[self.report.launch.items] = rows

    async def _encode(self, batch: Batch, sentences: Sequence[int], cycles: int) -> list[Written]:
        program = self.job.program(batch)
        arena = self.random.randrange(ARENAS, (self.job.memory_words - program.words) * WORD + 1, PAGE)
        self.memory.allow_writes(arena + program.scratch * WORD, arena + program.words * WORD)
        self.launching(sentences, arena)
        self.probe.forget_writes()
        patience = 2 * (cycles + 2000) / (1 - self.job.stall) ** 2
        try:
            outcome, written = await clocking.within(patience, self.system.encode(batch, program, arena))
        except SimTimeoutError:
            began = max([self.report.launch.time_ns, *(end for *_, end in self.probe.new_passes())])
            layer = await clocking.within(100, self.system.engine.current_layer())
            raise StoppedError(f"the engine hung in {layer}, which began at {began} ns") from None
        self.report.encoder_cycles += outcome.cycles
        self.report.encoder_batches += 1
        self._compare(batch, program, arena)
        return written

    def _compare(self, batch: Batch, program: Program, arena: int) -> None:
        def keep_tokens(layer: int, values: Tensor) -> None:
            if layer == len(program.network.layers) - 1:
                batch.scatter(values, self._tokens)

        found = CnnReport(layers=self.report.encoder_layers, launch=self.report.launch)
        compare(found, program, [batch.words], self.probe.layers(program, arena), keep_tokens)
        self.count_wrong(found.mismatches)
        if wrong := found.first_mismatch:
            characters = {(image, column): character for character, image, column in batch.places()}
            token = characters.get((wrong.slot, wrong.column))
            self.report.note(EncoderMismatch(**vars(wrong), token=token, index=wrong.channel))
