"""What a checked run is asked to do. Each engine adds its own inputs and says what they cost."""

import pickle
import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from cee_host import design
from cee_host.layout import MEMORY_LATENCY
from cee_model.errors import InputError
from cee_tb.checked.report import Report
from cee_tb.checked.taps import Watch
from cee_tb.toolchain.build import Simulator

R = TypeVar("R", bound=Report)
MAX_STALL = 0.999


@dataclass(frozen=True)
class Plan:
    """The build that a job needs, and how much work it is."""

    harness: str
    parameters: design.Parameters
    cycles: float  # without stalls
    seconds: float  # on the job's simulator and without stalls: far above what a slow machine takes
    steps: int  # for the progress bar
    unit: str


@dataclass(frozen=True, kw_only=True)
class Job(ABC, Generic[R]):
    LONG_RUN: ClassVar[int]  # cycles, beyond which an optimized build repays its compile time

    top: str
    input: Path  # a .npy file
    simulator: Simulator = "verilator"
    stall: float = 0.0  # the chance that a source idles or a sink refuses, each cycle
    seed: int = 1
    rtl: Path = design.RTL
    memory_latency: int = MEMORY_LATENCY

    @property
    def modules(self) -> tuple[str, ...]:
        """Those of the RTL that the harness holds, each as `u_<module>`."""
        return (self.top,)

    @abstractmethod
    def plan(self) -> Plan:
        """Refuses bad input."""

    @abstractmethod
    def new_report(self) -> R: ...

    @abstractmethod
    def steps_done(self, folder: Path) -> int: ...

    @abstractmethod
    def kept_shape(self, name: str) -> tuple[int, ...]:
        """Of one token's or image's part of an array that the run keeps."""

    @abstractmethod
    def watch(self, wrong: Any) -> Watch:
        """The signals that a mismatch of this engine passed through."""

    @abstractmethod
    def arguments(self) -> list[object]:
        """The command's name and the arguments that are its own."""

    def replay_command(self) -> str:
        words = ["cee", *self.arguments(), "--sim", self.simulator, "--stall", self.stall, "--seed", self.seed]
        words += [] if self.rtl == design.RTL else ["--rtl", self.rtl]
        return shlex.join([*map(str, words), "--waves"])


def check_stall(chance: float) -> None:
    if not 0 <= chance <= MAX_STALL:
        raise InputError(f"the stall chance must be from 0 to {MAX_STALL}, not {chance}")


def send(value: Job[Any] | Report, folder: Path) -> None:
    """A job goes into the simulator, and its report comes out, through the run's own temporary folder."""
    (folder / ("report.pickle" if isinstance(value, Report) else "job.pickle")).write_bytes(pickle.dumps(value))


def receive(name: str, folder: Path) -> Any:
    return pickle.loads((folder / f"{name}.pickle").read_bytes())


def kept_file(name: str, folder: Path) -> Path:
    return folder / f"kept_{name}.bin"
