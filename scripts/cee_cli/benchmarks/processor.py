"""This machine's processor on the same network, beside the accelerator; and from text to events."""

import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from typing import Any

import torch
from tabulate import tabulate
from torch import Tensor

from cee_cli.benchmarks import paper, workload
from cee_host.dgcnn import timing
from cee_model.errors import InputError
from cee_model.floating import FloatModel
from cee_model.text import load_text_model

BATCHES = (16, 64, 256)
SECONDS = 1.0  # of each timing, at least
SENTENCES = 64


def measure(mhz: float) -> dict[str, Any]:
    accelerator = mhz * 1e6 / timing.predict(paper.NETWORK, 32).cycles_per_token
    text = _text_to_events()
    paths = _paths()
    host = text["seconds_per_character"] - text["network_seconds_per_character"]
    return {
        "mhz": mhz,
        "threads": torch.get_num_threads(),
        "tokens_per_second": paths,
        "accelerator_tokens_per_second": accelerator,
        "speed_up": accelerator / max(paths.values()),
        **text,
        "accelerated_seconds_per_character": host + 1 / accelerator,
    }


def describe(found: dict[str, Any]) -> str:
    rates = {f"PyTorch, {path}": rate for path, rate in found["tokens_per_second"].items()}
    rates[f"accelerator, projected at {found['mhz']:g} MHz"] = found["accelerator_tokens_per_second"]
    rows = [[name, round(rate), workload.gops(rate)] for name, rate in rates.items()]
    alone, helped = found["seconds_per_character"], found["accelerated_seconds_per_character"]
    return (
        f"{tabulate(rows, ['the network alone', 'tokens a second', 'GOP/s'], intfmt=',', floatfmt=',.1f')}\n"
        f"The accelerator would be {found['speed_up']:.0f} times the fastest path on {found['threads']} thread(s). "
        f"The paper reports {paper.GOPS} GOP/s, and {paper.TIMES_ITS_CPU} times an i7-8700K.\n"
        f"From text to events, encoder included, a character takes {alone * 1e3:.2f} ms here, and would take "
        f"{helped * 1e3:.2f} ms with the accelerator: {alone / helped:.2f} times as fast."
    )


@torch.inference_mode()
def _paths() -> dict[str, float]:
    """Tokens a second, each at its best batch size."""
    integer, tokens = workload.model_and_tokens(max(BATCHES))
    network = integer.config
    paths: dict[str, tuple[Callable[[Tensor], Tensor], Tensor]] = {"integers, bit-exact": (integer.logits, tokens)}
    for name, dtype in (("float32", torch.float32), ("bfloat16", torch.bfloat16)):
        model = FloatModel(network.length, network.dilations, network.gate, network.classes).to(dtype)
        values = (tokens / 2**network.data_frac).to(dtype)
        paths[name] = model, values
        paths[f"{name}, compiled"] = torch.compile(model, dynamic=True), values
    rates = {}
    for name, (function, values) in paths.items():
        print(f"Timing PyTorch: {name}", file=sys.stderr)
        try:
            rates[name] = max(size / _seconds(partial(function, values[:size].clone())) for size in BATCHES)
        except RuntimeError as error:
            if "compiled" not in name:
                raise
            raise InputError(f"torch.compile needs g++ and Python's headers: {str(error).splitlines()[0]}") from error
    return rates


def _text_to_events() -> dict[str, float]:
    """The shipped model, as `cee extract` runs it."""
    model = load_text_model()
    texts = list(islice(cycle(model.front_end.samples), SENTENCES))
    characters, vectors = sum(map(len, texts)), model.encode(texts)
    network = _seconds(partial(model.integer_logits, vectors)) - _seconds(partial(model.tokens, vectors))
    return {
        "seconds_per_character": _seconds(partial(model.extract, texts)) / characters,
        "network_seconds_per_character": network / characters,
    }


def _seconds(work: Callable[[], object]) -> float:
    """The quickest of several calls, after one to warm up."""
    work()
    times: list[float] = []
    while sum(times) < SECONDS or len(times) < 3:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
