"""Reads the files that `hdl/pipeline_probe.svh` writes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cee_host.device import DeviceError
from cee_host.dgcnn.driver import Results
from cee_host.layout import SATURATED
from cee_model.config import Config

UNKNOWN = 1 << 20  # stands for each value of a beat that had an X
Values = NDArray[np.signedinteger[Any]]


@dataclass(frozen=True)
class Capture:
    layers: list[Values]  # each layer's output, as one flat run of values
    layer_cycles: list[Values]  # when each of its beats left
    results: Values  # [tokens, classes + 2]: the logits, the argmax and the flags
    result_cycles: Values
    beats_in: int
    first_beat_cycle: int
    job_cycles: int | None = None

    def as_read_back(self, host: Results) -> "Capture":
        """With the logits and argmax that the host found in memory, in place of those at the pipeline's port."""
        flags = self.results[:, -1]
        if UNKNOWN in flags:  # memory cannot show an X, and the port did
            return self
        if host.outcome.saturated != (flags & SATURATED).any():
            raise DeviceError("the status register's saturation flag disagrees with the pipeline")
        results = np.column_stack([host.logits, host.argmax, flags])
        return replace(self, results=results, job_cycles=host.outcome.cycles)


def read(folder: Path, config: Config, lanes: int) -> Capture:
    def values(count: int) -> tuple[str, str, tuple[int]]:
        return "values", "<i2", (count + count % 2,)

    beat = np.dtype([("layer", "<u2"), ("unknown", "<u2"), ("cycle", "<i4"), values(lanes)])
    beats = np.fromfile(folder / "beats.bin", beat)
    ends = np.bincount(beats["layer"], minlength=config.layers).cumsum()[:-1]
    by_layer = np.split(beats["layer"].argsort(kind="stable"), ends)
    data = beats["values"][:, :lanes]
    if beats["unknown"].any():
        data = np.where(beats["unknown"][:, None], np.int32(UNKNOWN), data)
    layers, layer_cycles = [data[rows].ravel() for rows in by_layer], [beats["cycle"][rows] for rows in by_layer]

    raw = (folder / "results.bin").read_bytes()
    record = np.dtype([("cycle", "<i4"), ("flags", "<u2"), ("unknown", "<u2"), values(config.classes + 1)])
    out = np.frombuffer(raw[:-8], record)
    results = np.column_stack([out["values"][:, : config.classes + 1], out["flags"]]).astype(np.int32)
    results[out["unknown"] != 0] = UNKNOWN
    return Capture(layers, layer_cycles, results, out["cycle"], *np.frombuffer(raw[-8:], "<i4").tolist())
