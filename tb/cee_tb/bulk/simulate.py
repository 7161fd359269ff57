"""Runs a bulk job from outside the simulator."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cee_model.config import Config
from cee_model.folder import load_model
from cee_model.progress import Progress
from cee_model.tokens import load_tokens
from cee_tb import design, runner
from cee_tb.build import Build, Tuning
from cee_tb.bulk.job import Job, Report
from cee_tb.stalls import check_stall

BENCH = Path(__file__).with_name("bench.py")
_LONG_RUN = 20_000  # cycles, beyond which an optimized build repays its compile time
# Seconds for one value in one layer, far above what a slow machine takes.
_PATIENCE = {"verilator": 2e-5, "icarus": 1e-3}


@dataclass(frozen=True)
class Run:
    """A finished run. Its arrays are the RTL's own output, and live in `folder`."""

    report: Report
    config: Config
    folder: Path
    waves: Path | None

    def results(self) -> dict[str, NDArray[np.int16]]:
        rows = self._kept("results", self.config.classes + 2)
        return {"logits": rows[:, :-2], "argmax": rows[:, -2]}

    def layers(self) -> NDArray[np.int16]:
        """[layers, tokens, length], if the job kept them."""
        return self._kept("layers", self.config.layers, self.config.length).swapaxes(0, 1)

    def _kept(self, name: str, *shape: int) -> NDArray[np.int16]:
        return np.memmap(self.folder / f"kept_{name}.bin", np.int16, "r").reshape(-1, *shape)


def simulate(job: Job, folder: Path, waves: bool = False) -> Run:
    """Check every layer of the RTL on the job's input. `folder` must be empty."""
    check_stall(job.stall)
    job = job.model_copy(update={name: getattr(job, name).absolute() for name in ("model", "input", "rtl")})
    config = load_model(job.model).config
    parameters = design.parameters(config, job.lanes)
    tokens = load_tokens(job.input, config)
    design.sources(job.top, job.rtl)

    cycles = len(tokens) * config.length / job.lanes / (1 - job.stall)
    tuning: Tuning = "run" if job.simulator == "verilator" and cycles > _LONG_RUN else "build"
    build = Build(job.simulator, f"{job.top}_harness", parameters, job.rtl, waves, tuning)
    with Progress(f"Compiling the RTL for {job.simulator}") as progress:
        build.product(progress.tick)

    kept, row_bytes = folder / "kept_results.bin", 2 * (config.classes + 2)
    kept.touch()
    values = (len(tokens) + 2) * config.length * (config.layers + config.classes)
    with Progress(f"Simulating {len(tokens):,} tokens", total=len(tokens)) as progress:
        try:
            runner.run(
                build,
                BENCH,
                folder,
                seed=job.seed,
                settings=job.model_dump(mode="json"),
                timeout=600 + values * _PATIENCE[job.simulator] / (1 - job.stall),
                tick=lambda: progress.tick(kept.stat().st_size // row_bytes),
            )
            report = Report.model_validate_json((folder / "report.json").read_text())
        except runner.SimulationError as error:
            report = Report(error=str(error))
    report.saturated_inputs = tokens.saturated
    return Run(report, config, folder, runner.waves_file(build, folder) if waves else None)
