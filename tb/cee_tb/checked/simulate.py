"""Runs a checked job from outside the simulator. After a mismatch it runs the job again, to find the cause."""

import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from cee_host import design
from cee_model.support.progress import Progress
from cee_tb.checked import recorder, view
from cee_tb.checked.job import Job, R, check_stall, kept_file, receive, send
from cee_tb.checked.report import Report
from cee_tb.checked.taps import Finding, Watch, first_wrong
from cee_tb.toolchain import runner
from cee_tb.toolchain.build import Build, BuildError

BENCH = Path(__file__).with_name("bench.py")


@dataclass(frozen=True)
class Run(Generic[R]):
    job: Job[R]
    report: R
    folder: Path
    waves: Path | None  # an FST file
    view: Path | None  # a GTKWave file that opens it at the cause

    def kept(self, name: str) -> NDArray[np.int16]:
        """The RTL's own output, a row for each token or image. It lives in `folder`."""
        return np.memmap(kept_file(name, self.folder), np.int16, "r").reshape(-1, *self.job.kept_shape(name))


def simulate(job: Job[R], folder: Path, waves: Path | None = None) -> Run[R]:
    """Check every layer of the RTL. `folder` is for this run alone; `waves` is an FST file to write."""
    simulation = _Simulation(job)
    report = simulation.run(simulation.build, folder, "Simulating")
    finding, shown = simulation.find_cause(report, folder), None
    if waves and finding:
        simulation.record(simulation.recording(finding.watch), *view.window(finding), folder, waves)
        shown = view.write(finding, waves)
    elif waves:
        simulation.record(simulation.recording(), *_window(report), folder, waves)
    return Run(job, report, folder, waves if waves and waves.exists() else None, shown)


def _window(report: Report) -> tuple[int, int | None]:
    """With no cause to show: all of a passing run, the launch that went wrong, or from the time in the error."""
    if wrong := report.first_mismatch:
        return wrong.launch.time_ns, wrong.launch.end_ns
    if moment := re.search(r"at (\d+) ns", report.error or ""):
        return max(int(moment[1]) - view.BEFORE_NS, 0), None
    return 0 if report.passed else report.launch.time_ns, None


class _Simulation(Generic[R]):
    def __init__(self, job: Job[R]) -> None:
        check_stall(job.stall)
        paths: dict[str, Any] = {name: path.absolute() for name, path in vars(job).items() if isinstance(path, Path)}
        self.job = job = replace(job, **paths)
        for module in job.modules:
            design.sources(module, job.rtl)  # refuses a copy that lacks the engine
        self.plan = plan = job.plan()
        long = job.simulator == "verilator" and plan.cycles / (1 - job.stall) > job.LONG_RUN
        self.build = Build(job.simulator, plan.harness, plan.parameters, job.rtl, tuning="run" if long else "build")

    def run(self, build: Build, folder: Path, purpose: str, *plus_args: str) -> R:
        job, plan, error = self.job, self.plan, None
        with Progress(f"{purpose}: compiling the RTL for {job.simulator}") as progress:
            build.product(progress.tick)
        send(job, folder)
        send(job.new_report(), folder)
        with Progress(f"{purpose}: {plan.steps:,} {plan.unit}", total=plan.steps) as progress:
            try:
                runner.run(
                    build,
                    BENCH,
                    folder,
                    seed=job.seed,
                    plus_args=plus_args,
                    timeout=600 + plan.seconds / (1 - job.stall),
                    tick=lambda: progress.tick(job.steps_done(folder)),
                )
            except runner.SimulationError as stop:
                error = str(stop)
        report: R = receive("report", folder)
        report.error = error or report.error
        return report

    def recording(self, watch: Watch | None = None) -> Build:
        scopes = watch.scopes if watch else [f"u_{module}" for module in self.job.modules]
        paths = tuple(f"{self.plan.harness}.{scope}" for scope in scopes)
        return replace(self.build, recorder=recorder.verilog(watch, paths), recorded=paths)

    def find_cause(self, report: R, folder: Path) -> Finding | None:
        """Gives the first mismatch its cause, or the reason why it has none."""
        if (wrong := report.first_mismatch) is None:
            return None
        watch = self.job.watch(wrong)
        with tempfile.TemporaryDirectory(dir=folder) as name:
            try:
                self.run(self.recording(watch), Path(name), "Finding the cause")
            except BuildError as error:
                wrong.no_cause = f"No stage can be named, since this RTL lacks a signal that is watched. {error}"
                return None
            finding = first_wrong(watch, self.plan.harness, recorder.samples(Path(name)))
        if finding:
            wrong.cause = finding.cause
        else:
            wrong.no_cause = "Every stage gave the right value, so it was lost or overwritten after the last one."
        return finding

    def record(self, build: Build, start: int, end: int | None, folder: Path, waves: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as name:
            self.run(build, Path(name), "Recording waves", *recorder.plus_args(start, end))
            if (recorded := Path(name, recorder.WAVES)).exists():
                waves.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(recorded, waves)
