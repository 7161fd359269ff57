"""What crosses into the simulator for a CNN run."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from cee_model.cnn.network import Conv, Layer, Lrn, Network, Operand, Pool, Window
from cee_tb.cnn.engine import Engine

_FILE = "job.pt"


@dataclass(frozen=True)
class Job:
    network: Network
    images: Tensor  # int16
    engine: Engine
    batch: int = 1
    stall: float = 0.0
    seed: int = 1
    latency: int = 30  # of the memory, in cycles

    @property
    def batches(self) -> list[Tensor]:
        return list(self.images.split(self.batch))

    def save(self, folder: Path) -> None:
        torch.save(self, folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> "Job":
        with torch.serialization.safe_globals([cls, Conv, Engine, Layer, Lrn, Network, Operand, Pool, Window]):
            job: Job = torch.load(folder / _FILE, weights_only=True)
        return job


def output_file(folder: Path, batch: int, layer: int) -> Path:
    return folder / f"batch{batch}-layer{layer}.npy"
