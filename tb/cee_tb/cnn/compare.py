"""What a run of the CNN engine wrote, and where that differs from the golden model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from cee_model.cnn import integer
from cee_tb.cnn.job import Job, output_file


@dataclass
class LayerReport:
    name: str
    macs: int
    cycles: int = 0
    read_bytes: int = 0
    written_bytes: int = 0
    mismatches: int = 0


@dataclass(frozen=True)
class Mismatch:
    layer: int
    name: str
    image: int
    channel: int
    row: int
    column: int
    expected: int
    actual: int


@dataclass
class Run:
    job: Job
    folder: Path
    layers: list[LayerReport]
    first_mismatch: Mismatch | None = None
    error: str | None = None  # a hang, an error status or a broken bus rule
    waves: Path | None = None

    @property
    def passed(self) -> bool:
        return self.error is None and self.first_mismatch is None

    def output(self, image: int, layer: int) -> Tensor:
        """What the RTL wrote, with the channels that fill its last block."""
        batch, offset = divmod(image, self.job.batch)
        return torch.tensor(np.load(output_file(self.folder, batch, layer), mmap_mode="r")[offset])

    def failure(self) -> str:
        if (wrong := self.first_mismatch) is None:
            return self.error or ""
        return (
            f"layer {wrong.layer} ({wrong.name}), image {wrong.image}, channel {wrong.channel}, "
            f"row {wrong.row}, column {wrong.column}: expected {wrong.expected}, got {wrong.actual}"
        )


def compare(run: Run) -> None:
    """Counts each layer's wrong values, and notes the first one in the lowest layer."""
    for index, image in enumerate(run.job.images.split(1)):
        for layer, values in enumerate(integer.run(run.job.network, image)[1:]):
            actual = run.output(index, layer)
            expected = pad(values[0], (0, 0, 0, 0, 0, len(actual) - values.shape[1]))
            wrong = (expected != actual).nonzero()
            run.layers[layer].mismatches += len(wrong)
            if len(wrong) and (run.first_mismatch is None or layer < run.first_mismatch.layer):
                channel, row, column = at = tuple(wrong[0].tolist())
                place = (layer, run.layers[layer].name, index, channel, row, column)
                run.first_mismatch = Mismatch(*place, int(expected[at]), int(actual[at]))
