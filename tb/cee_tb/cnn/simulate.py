"""Runs a network through the CNN engine's RTL, and holds every layer to the golden model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from cee_model.cnn import integer
from cee_tb import design, runner
from cee_tb.build import Build
from cee_tb.cnn import cycles
from cee_tb.cnn.compiler import Program
from cee_tb.cnn.job import Job, output_file
from cee_tb.launcher import Simulator
from cee_tb.layout import WORD
from cee_tb.progress import Progress
from cee_tb.stalls import check_stall

BENCH = Path(__file__).with_name("bench.py")
_LONG_RUN = 100_000  # cycles, beyond which an optimized build repays its compile time
_PATIENCE = {"verilator": 2e-3, "icarus": 0.1}  # seconds for a cycle, far above what a slow machine takes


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


def simulate(job: Job, simulator: Simulator, folder: Path, rtl: Path = design.RTL, waves: bool = False) -> Run:
    """`folder` must be empty."""
    check_stall(job.stall)
    design.sources("cnn_engine", rtl)
    programs = {size: Program(job.network, job.engine, size) for size in {*map(len, job.batches)}}
    passes = [each for images in job.batches for each in programs[len(images)].passes]
    expected_cycles = sum(sum(cycles.predict(programs[len(images)], job.latency)) for images in job.batches)
    # Few sizes of memory, so that networks share builds.
    words = next(size for size in (1 << 17, 1 << 22, 1 << 24, 1 << 26) if size >= programs[max(programs)].words)
    fast = simulator == "verilator" and expected_cycles > _LONG_RUN
    build = Build(
        simulator, "cnn_harness", {**job.engine.parameters, "MEMORY_WORDS": words}, rtl.absolute(), waves, fast
    )
    with Progress(f"Compiling the RTL for {simulator}") as progress:
        build.product(progress.tick)

    run = Run(job, folder, [LayerReport(layer.name, layer.macs * len(job.images)) for layer in job.network.layers])
    run.waves = runner.waves_file(build, folder) if waves else None
    log, complaint = folder / "passes.txt", folder / "error.txt"
    log.touch()
    job.save(folder)
    with Progress(f"Simulating {len(passes):,} passes", total=len(passes)) as progress:
        try:
            timeout = 600 + expected_cycles * _PATIENCE[simulator] / (1 - job.stall)
            runner.run(build, BENCH, folder, seed=job.seed, timeout=timeout, tick=lambda: progress.tick(_lines(log)))
            run.error = complaint.read_text("utf-8") if complaint.exists() else None
        except runner.SimulationError as error:
            run.error = str(error)
    if run.error is None:
        totals = np.loadtxt(log, np.int64, ndmin=2)
        for each, (spent, reads, writes) in zip(passes, np.diff(totals, axis=0, prepend=0).tolist(), strict=True):
            report = run.layers[each.layer]
            report.cycles += spent
            report.read_bytes += reads * WORD
            report.written_bytes += writes * WORD
        _compare(run)
    return run


def _lines(path: Path) -> int:
    return path.read_bytes().count(b"\n")


def _compare(run: Run) -> None:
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
