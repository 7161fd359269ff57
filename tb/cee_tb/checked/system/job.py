"""What a checked run of the whole system is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from cee_host import system
from cee_host.cnn.compiler import Program
from cee_host.cnn.cycles import predict
from cee_host.cnn.engine import Engine
from cee_host.layout import WORD
from cee_model.errors import InputError
from cee_model.support.progress import progress
from cee_model.text import TextModel
from cee_model.text.encoder_layers import resized
from cee_model.text.integer_encoder import Batch
from cee_tb.checked.cnn import probe, stages
from cee_tb.checked.cnn.report import LayerReport
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.checked.dgcnn.report import TokenMismatch
from cee_tb.checked.job import Plan
from cee_tb.checked.system.report import EncoderMismatch, SystemReport
from cee_tb.checked.taps import Watch

ARENAS = 32 << 20  # bytes; the accelerator's own buffers lie below
_MEMORIES = (1 << 20, 1 << 22, 1 << 24, 1 << 26)  # words; BERT-base takes the second at every length
_PATIENCE = {"verilator": 5e-3, "icarus": 0.1}  # seconds for one of the engine's cycles


class Cost(NamedTuple):
    """Of one batch."""

    cycles: int
    passes: int
    words: int


@dataclass(frozen=True, kw_only=True)
class SystemJob(DgcnnJob):
    """Its `input` holds the tokens that the engine should give. It also keeps those that it did give, as `tokens`."""

    LONG_RUN = 100_000

    top: Literal["system"] = "system"
    engine: Engine
    batches: Sequence[Batch]

    @classmethod
    def reading(cls, reader: TextModel, texts: Sequence[str], scratch: Path, **options: Any) -> "SystemJob":
        """`reader` is the model in the folder `options["model"]`. The job's input goes into `scratch`."""
        encoder, tokens = reader.integer_encoder, scratch / "tokens.npy"
        np.save(tokens, encoder.tokens(texts, "encoding").numpy())
        return cls(input=tokens, batches=list(map(encoder.batch, encoder.groups(texts))), **options)

    @property
    def modules(self) -> tuple[str, ...]:
        return "cnn_engine", "accelerator"

    @cached_property
    def sentences(self) -> list[range]:
        """Their numbers, for each batch."""
        ends = accumulate((len(batch.pieces) for batch in self.batches), initial=0)
        return [range(*pair) for pair in pairwise(ends)]

    @cached_property
    def costs(self) -> list[Cost]:
        programs = map(self.program, progress(self.batches, "compiling the encoder"))
        return [Cost(sum(predict(each, self.memory_latency)), len(each.passes), each.words) for each in programs]

    @property
    def memory_words(self) -> int:
        words = ARENAS // WORD + max((cost.words for cost in self.costs), default=0)
        if words > _MEMORIES[-1]:
            raise InputError(f"the system needs {words * WORD:,} bytes of memory; the limit is 4 GiB")
        return next(size for size in _MEMORIES if size >= words)

    def program(self, batch: Batch) -> Program:
        return system.compile_batch(batch, self.engine, self.rtl)

    def plan(self) -> Plan:
        own, cycles = super().plan(), sum(cost.cycles for cost in self.costs)
        parameters = {**own.parameters, **self.engine.parameters, "MEMORY_WORDS": self.memory_words}
        seconds = own.seconds + (cycles + own.cycles) * _PATIENCE[self.simulator]
        passes = sum(cost.passes for cost in self.costs)
        return Plan(own.harness, parameters, own.cycles + cycles, seconds, passes, "passes")

    def new_report(self) -> SystemReport:
        alone = [resized(batch.network, [len(piece.text) + 2]) for batch in self.batches for piece in batch.pieces]
        layers = [
            LayerReport(name=same[0].name, macs=sum(layer.macs for layer in same))
            for same in zip(*(network.layers for network in alone), strict=True)
        ]
        macs = sum(layer.macs for layer in layers)
        return SystemReport(**vars(super().new_report()), encoder_layers=layers, encoder_macs=macs)

    def steps_done(self, folder: Path) -> int:
        return probe.passes_done(folder)

    def kept_shape(self, name: str) -> tuple[int, ...]:
        return (self.config.length,) if name == "tokens" else super().kept_shape(name)

    def watch(self, wrong: TokenMismatch | EncoderMismatch) -> Watch:
        if isinstance(wrong, TokenMismatch):
            return super().watch(wrong)
        batch = next(each for each, numbers in zip(self.batches, self.sentences, strict=True) if wrong.image in numbers)
        return stages.watch(self.program(batch), [batch.words], wrong)

    def arguments(self) -> list[object]:
        return [*super().arguments(), "--vec", self.engine.vec_size, "--cu", self.engine.cu_num]
