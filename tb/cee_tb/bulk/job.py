"""What a bulk run is asked to do, and what it found. Both cross into the simulator as JSON."""

import shlex
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from cee_tb import design
from cee_tb.launcher import Simulator
from cee_tb.timing import MEMORY_LATENCY

Top = Literal["pipeline", "accelerator"]


class Job(BaseModel, frozen=True):
    model: Path
    input: Path  # a .npy of [tokens, length]
    lanes: int
    simulator: Simulator = "verilator"
    top: Top = "pipeline"
    stall: float = 0.0  # the chance that a source idles or a sink refuses, each cycle
    seed: int = 1
    rtl: Path = design.RTL
    memory_latency: int = MEMORY_LATENCY
    chunk: int | None = None  # tokens that are sent and checked at a time; by default, by their size
    keep_layers: bool = False
    origin: tuple[str, ...] | None = None  # the arguments that made `input`, if it is temporary

    def replay_command(self) -> str:
        words = ["cee", "sim", "--sim", self.simulator, "--top", self.top, "--model", self.model]
        words += ("--input", self.input) if self.origin is None else self.origin
        words += ["--lanes", str(self.lanes), "--stall", str(self.stall), "--seed", str(self.seed)]
        words += [] if self.rtl == design.RTL else ["--rtl", self.rtl]
        return shlex.join([*map(str, words), "--waves"])


class Mismatch(BaseModel, frozen=True):
    layer: int  # the layer count stands for the classifier
    token: int
    index: int
    expected: int
    actual: int | None  # None for X
    inputs: str  # the values that made `expected`

    @property
    def place(self) -> tuple[int, int, int]:
        return self.layer, self.token, self.index


class Report(BaseModel):
    tokens: int = 0
    layers_checked: int = 0
    mismatches: int = 0
    first_mismatch: Mismatch | None = None
    error: str | None = None  # a hang, a stray beat or a broken protocol rule
    cycles_per_token: float | None = None
    latency_cycles: int | None = None
    layer_latency_cycles: int | None = None
    layer_spans: list[tuple[int, int]] = []  # when each layer gave that token's first and last beat
    job_cycles: int | None = None  # the accelerator's own count, start to end, over all chunks
    saturated_inputs: int = 0

    @property
    def passed(self) -> bool:
        return self.tokens > 0 and self.mismatches == 0 and self.error is None

    def failure(self) -> str:
        lines = []
        if wrong := self.first_mismatch:
            stage = "the classifier" if wrong.layer == self.layers_checked else f"layer {wrong.layer}"
            actual = "X" if wrong.actual is None else wrong.actual
            lines += [
                f"{self.mismatches:,} wrong values; the first is in {stage}, token {wrong.token}, "
                f"element {wrong.index}: expected {wrong.expected}, got {actual}",
                f"  {wrong.inputs}",
            ]
        return "\n".join(lines + ([self.error] if self.error else []))
