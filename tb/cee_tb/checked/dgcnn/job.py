"""What a checked run of the DGCNN is asked to do."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from cee_host import design
from cee_host.dgcnn import timing
from cee_model.config import Config
from cee_model.folder import load_model
from cee_model.tokens import load_tokens
from cee_tb.checked.dgcnn import stages
from cee_tb.checked.dgcnn.report import DgcnnReport, TokenMismatch
from cee_tb.checked.job import Job, Plan, kept_file
from cee_tb.checked.taps import Watch

_PATIENCE = {"verilator": 2e-5, "icarus": 1e-3}  # seconds for one value in one layer


@dataclass(frozen=True, kw_only=True)
class DgcnnJob(Job[DgcnnReport]):
    """Its input is `[tokens, length]`. It keeps `logits` and `argmax`, and `layers` if asked."""

    LONG_RUN = 20_000

    model: Path
    lanes: int
    top: Literal["pipeline", "accelerator", "system"] = "pipeline"
    chunk: int | None = None  # tokens that are sent and checked at a time; by default, by their size
    keep_layers: bool = False
    origin: tuple[str, ...] | None = None  # the arguments that made `input`, if it is temporary

    @cached_property
    def config(self) -> Config:
        return load_model(self.model).config

    @cached_property
    def latency(self) -> int:
        """In cycles. It travels with the job, so the simulator need not read the RTL."""
        return timing.predict(self.config, self.lanes, self.rtl).latency_cycles

    def plan(self) -> Plan:
        config = self.config
        parameters, tokens = design.parameters(config, self.lanes), len(load_tokens(self.input, config))
        seconds = (tokens + 12) * config.length * (config.layers + config.classes) * _PATIENCE[self.simulator]
        cycles = self.latency + tokens * config.length / self.lanes
        return Plan(f"{self.top}_harness", parameters, cycles, seconds, tokens, "tokens")

    def new_report(self) -> DgcnnReport:
        return DgcnnReport(layers_checked=self.config.layers, saturated_by_layer=[0] * (self.config.layers + 1))

    def steps_done(self, folder: Path) -> int:
        kept = kept_file("argmax", folder)
        return kept.stat().st_size // 2 if kept.exists() else 0

    def kept_shape(self, name: str) -> tuple[int, ...]:
        config = self.config
        return {"logits": (config.classes,), "argmax": (), "layers": (config.layers, config.length)}[name]

    def watch(self, wrong: TokenMismatch) -> Watch:
        return stages.watch(load_model(self.model), load_tokens(self.input, self.config), self.lanes, self.top, wrong)

    def arguments(self) -> list[object]:
        source = ("--input", self.input) if self.origin is None else self.origin
        return ["sim", "--top", self.top, "--model", self.model, *source, "--lanes", self.lanes]
