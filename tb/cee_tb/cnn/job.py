"""What crosses into the simulator for a CNN run."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from cee_model.cnn.network import Conv, Layer, Lrn, Network, Operand, Pool, Window
from cee_tb import design
from cee_tb.cnn.compiler import Pass, Program, Scan
from cee_tb.cnn.cycles import predict
from cee_tb.cnn.descriptor import Layout
from cee_tb.cnn.engine import Engine
from cee_tb.cnn.tensors import Placed
from cee_tb.timing import MEMORY_LATENCY

_FILE = "job.pt"
_NETWORK_TYPES = (Conv, Layer, Lrn, Network, Operand, Pool, Window)
_PROGRAM_TYPES = (Engine, Layout, Pass, Placed, Program, Scan, range)


@dataclass(frozen=True)
class Batch:
    """One start of the engine."""

    images: Tensor
    program: Program
    cycles: int  # predicted


@dataclass(frozen=True)
class Job:
    network: Network
    images: Tensor  # int16
    engine: Engine
    batch: int = 1
    stall: float = 0.0
    seed: int = 1
    latency: int = MEMORY_LATENCY
    rtl: str = str(design.RTL)

    @cached_property
    def batches(self) -> list[Batch]:
        """Those of one size share a program. They are saved with the job, so the simulator compiles nothing."""
        groups = self.images.split(self.batch)
        programs = {size: Program(self.network, self.engine, size, Path(self.rtl)) for size in {*map(len, groups)}}
        cycles = {size: sum(predict(program, self.latency)) for size, program in programs.items()}
        return [Batch(images, programs[len(images)], cycles[len(images)]) for images in groups]

    def save(self, folder: Path) -> None:
        torch.save(self, folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> "Job":
        with torch.serialization.safe_globals([cls, Batch, *_NETWORK_TYPES, *_PROGRAM_TYPES]):
            job: Job = torch.load(folder / _FILE, weights_only=True)
        return job


def output_file(folder: Path, batch: int, layer: int) -> Path:
    return folder / f"batch{batch}-layer{layer}.npy"
