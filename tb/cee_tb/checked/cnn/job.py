"""What a checked run of the CNN engine is asked to do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from cee_host.cnn.compiler import Program
from cee_host.cnn.cycles import predict
from cee_host.cnn.engine import Engine
from cee_model.cnn.network import Network
from cee_tb.checked.cnn import probe, stages
from cee_tb.checked.cnn.report import CnnReport, LayerReport, PixelMismatch
from cee_tb.checked.job import Job, Plan
from cee_tb.checked.taps import Watch

_PATIENCE = {"verilator": 2e-3, "icarus": 0.1}  # seconds for a cycle
_MEMORIES = (1 << 17, 1 << 22, 1 << 24, 1 << 26)  # words; few sizes, so that networks share builds


@dataclass(frozen=True, kw_only=True)
class CnnJob(Job[CnnReport]):
    """Its input is int16, a row for each image with its inputs end to end. It keeps layer n's output as `layer{n}`."""

    LONG_RUN = 100_000

    top: str = "cnn_engine"
    network: Network
    engine: Engine
    batch: int = 1  # images for each launch
    token_major: bool = False  # of the outputs
    origin: tuple[object, ...] = ()  # the arguments that made `network` and `input`

    def __getstate__(self) -> dict[str, object]:
        """A program packs its parameters late, and cannot be pickled. The simulator compiles its own."""
        return {name: value for name, value in vars(self).items() if name != "programs"}

    @cached_property
    def count(self) -> int:
        return len(np.load(self.input, mmap_mode="r"))

    @cached_property
    def programs(self) -> dict[int, Program]:
        """For each size of batch, the largest first."""
        sizes = (min(self.batch, self.count), self.count % self.batch)
        return {size: Program(self.network, self.engine, size, self.rtl, self.token_major) for size in sizes if size}

    @cached_property
    def predicted_cycles(self) -> dict[int, int]:
        return {size: sum(predict(program, self.memory_latency)) for size, program in self.programs.items()}

    @property
    def memory_words(self) -> int:
        return next(size for size in _MEMORIES if size >= max(each.words for each in self.programs.values()))

    def batches(self) -> list[range]:
        return [range(start, min(start + self.batch, self.count)) for start in range(0, self.count, self.batch)]

    def inputs(self, numbers: Sequence[int]) -> list[Tensor]:
        rows, shapes = torch.tensor(np.load(self.input, mmap_mode="r")[numbers]), [x.shape for x in self.network.inputs]
        parts = rows.flatten(1).split(list(map(math.prod, shapes)), 1)
        return [part.unflatten(1, shape) for part, shape in zip(parts, shapes, strict=True)]

    def plan(self) -> Plan:
        cycles = sum(self.predicted_cycles[len(batch)] for batch in self.batches())
        passes = sum(len(self.programs[len(batch)].passes) for batch in self.batches())
        parameters = {**self.engine.parameters, "MEMORY_WORDS": self.memory_words}
        seconds = cycles * _PATIENCE[self.simulator] + self.count
        return Plan("cnn_harness", parameters, cycles, seconds, passes, "passes")

    def new_report(self) -> CnnReport:
        layers = [LayerReport(name=layer.name, macs=layer.macs * self.count) for layer in self.network.layers]
        return CnnReport(layers_checked=len(layers), layers=layers)

    def steps_done(self, folder: Path) -> int:
        return probe.passes_done(folder)

    def kept_shape(self, name: str) -> tuple[int, ...]:
        return self.network.layers[int(name.removeprefix("layer"))].shape

    def watch(self, wrong: PixelMismatch) -> Watch:
        return stages.watch(self.programs[len(wrong.launch.items)], self.inputs(wrong.launch.items), wrong)

    def arguments(self) -> list[object]:
        return ["cnn", *self.origin, "--vec", self.engine.vec_size, "--cu", self.engine.cu_num, "--batch", self.batch]
