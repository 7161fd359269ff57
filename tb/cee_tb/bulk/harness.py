"""The Python side of the HDL harnesses."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from cocotb.triggers import RisingEdge
from torch import Tensor

from cee_model.integer import IntegerModel
from cee_tb import clocking, layout
from cee_tb.bulk.job import Job


class Harness(ABC):
    def __init__(self, dut: Any, job: Job, model: IntegerModel) -> None:
        self.dut, self.job, self.model = dut, job, model
        dut.seed.value = job.seed % 2**32
        dut.record.value = 0
        self.set_stall(job.stall)

    def set_stall(self, chance: float) -> None:
        self.dut.stall_chance.value = int(chance * 2**32)

    @abstractmethod
    async def load_weights(self) -> None: ...

    @abstractmethod
    async def run(self, tokens: Tensor) -> None:
        """Returns when every token has its result."""


class PipelineHarness(Harness):
    def __init__(self, dut: Any, job: Job, model: IntegerModel) -> None:
        super().__init__(dut, job, model)
        dut.play_weights.value = dut.play_tokens.value = dut.tokens.value = 0

    async def load_weights(self) -> None:
        _write_beats("weights.bin", layout.weight_image(self.model), self.job.lanes)
        await self._play(self.dut.play_weights, until=self.dut.weights_loaded)

    async def run(self, tokens: Tensor) -> None:
        _write_beats("tokens.bin", tokens.numpy().astype("<i2").tobytes(), 2 * self.job.lanes)
        self.dut.tokens.value = len(tokens)
        await self._play(self.dut.play_tokens, until=self.dut.done)

    async def _play(self, switch: Any, until: Any) -> None:
        switch.value = 1
        await RisingEdge(until)
        switch.value = 0
        await clocking.cycles(self.dut, 2)


def _write_beats(name: str, data: bytes, width: int) -> None:
    beats = np.frombuffer(layout.padded(data, width), np.uint8).reshape(-1, width)
    Path(name).write_bytes(beats[:, ::-1].tobytes())
