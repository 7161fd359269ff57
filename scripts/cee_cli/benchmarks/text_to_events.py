"""From text to events: this machine's processor in three ways, beside the engine and the accelerator together."""

import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any, TypeVar

import torch
from tabulate import tabulate
from torch import Tensor

from cee_cli.benchmarks import onnx_runtime
from cee_host import system
from cee_host.cnn import cycles
from cee_host.cnn.engine import Engine
from cee_host.dgcnn import timing
from cee_model.corpus import Sentence, read_corpus, sentences_of
from cee_model.errors import InputError
from cee_model.support.progress import progress
from cee_model.text import TextModel, load_text_model
from cee_model.text.decoding import decode_all
from cee_model.text.model import Backend
from cee_model.training.evaluation import evaluate

ARRAY = 64, 64
SAMPLES = 64  # sentences, when there is no corpus
T = TypeVar("T")


def measure(mhz: float, corpus: Path | None) -> dict[str, Any]:
    model = load_text_model()
    labelled = sentences_of(read_corpus(corpus)) if corpus else []
    texts = [each.text for each in labelled] or list(islice(cycle(model.front_end.samples), SAMPLES))
    hardware = projected(model, texts, mhz)
    hardware["f1"] = _f1(model, labelled, model.all_integer_logits(texts, "scoring")) if labelled else None
    size = {"sentences": len(texts), "characters": sum(map(len, texts)), "threads": torch.get_num_threads()}
    return {**size, "processor": on_the_processor(model, texts, labelled), "hardware": hardware}


def describe(found: dict[str, Any]) -> str:
    hardware = found["hardware"]
    ways = found["processor"] | {f"{hardware['vec']}x{hardware['cu']}, projected at {hardware['mhz']:g} MHz": hardware}
    rows = [[name, way["seconds"], 1e3 * way["seconds"] / found["characters"], way["f1"]] for name, way in ways.items()]
    title = f"text to events, {found['sentences']:,} sentences"
    fastest = min(way["seconds"] for way in found["processor"].values())
    return (
        f"{tabulate(rows, [title, 'seconds', 'ms a character', 'F1'], floatfmt=('', '.2f', '.3f', '.2f'))}\n"
        f"The hardware would be {fastest / hardware['seconds']:.2f} times the fastest way on {found['threads']} "
        "thread(s). Its cycles are predicted, and its F1 is the integer model's.\n"
        f"That leaves out the host, which here takes {hardware['host_seconds_per_batch']:.1f} s to prepare a batch, "
        f"of which there are {hardware['batches']:,}." + "\nGive --corpus to see F1." * (hardware["f1"] is None)
    )


def on_the_processor(model: TextModel, texts: Sequence[str], labelled: Sequence[Sentence]) -> dict[str, Any]:
    def way(name: str, backend: Backend) -> dict[str, float | None]:
        def extract() -> Tensor:
            decode_all(model.labels, texts, logits := backend(texts))
            return logits

        print(f"Timing {name}", file=sys.stderr)
        backend(texts[:2])  # to warm up
        logits, seconds = _timed(extract)
        return {"seconds": seconds, "f1": _f1(model, labelled, logits) if labelled else None}

    print("Exporting to ONNX", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="cee-bench-") as folder:
        exported = onnx_runtime.backends(model, Path(folder))
    backends: dict[str, Backend] = {"cee extract": lambda batch: model.integer_logits(model.encode(batch))}
    backends |= {f"ONNX Runtime, {name}": backend for name, backend in exported.items()}
    return {name: way(name, backend) for name, backend in backends.items()}


def projected(model: TextModel, texts: Sequence[str], mhz: float) -> dict[str, Any]:
    """The two devices take turns, and the accelerator has a job for each sentence."""
    engine, config, encoder = Engine.sized(*ARRAY), model.network.config, model.integer_encoder
    if not (groups := encoder.groups(texts)):
        raise InputError("there is no sentence to time")
    pipeline, total = timing.predict(config, system.choose_lanes(config)), 0.0
    for group in progress(groups, "predicting the cycles"):
        total += sum(cycles.predict(system.compile_batch(encoder.batch(group), engine)))
        total += sum(pipeline.latency_cycles + (len(each.characters) - 1) * pipeline.cycles_per_token for each in group)
    _, host = _timed(lambda: system.compile_batch(encoder.batch(groups[0]), engine).image)
    build = {"vec": engine.vec_size, "cu": engine.cu_num, "mhz": mhz, "batches": len(groups)}
    return {**build, "cycles": round(total), "seconds": total / mhz / 1e6, "host_seconds_per_batch": host}


def _timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _f1(model: TextModel, labelled: Sequence[Sentence], logits: Tensor) -> float:
    return evaluate(model.labels, labelled, logits).classification.f1
