"""This machine's processor on the same network, beside the accelerator."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from tabulate import tabulate
from torch import Tensor

from cee_cli.benchmarks import paper, workload
from cee_host.dgcnn import timing
from cee_model.errors import InputError
from cee_model.floating import FloatModel

BATCHES = (16, 64, 256)
SECONDS = 1.0  # of each timing, at least


def measure(mhz: float) -> dict[str, Any]:
    accelerator = mhz * 1e6 / timing.predict(paper.NETWORK, 32).cycles_per_token
    paths = _paths()
    return {
        "mhz": mhz,
        "threads": torch.get_num_threads(),
        "tokens_per_second": paths,
        "accelerator_tokens_per_second": accelerator,
        "speed_up": accelerator / max(paths.values()),
    }


def describe(found: dict[str, Any]) -> str:
    rates = {f"PyTorch, {path}": rate for path, rate in found["tokens_per_second"].items()}
    rates[f"accelerator, projected at {found['mhz']:g} MHz"] = found["accelerator_tokens_per_second"]
    rows = [[name, round(rate), workload.gops(rate)] for name, rate in rates.items()]
    return (
        f"{tabulate(rows, ['the network alone', 'tokens a second', 'GOP/s'], intfmt=',', floatfmt=',.1f')}\n"
        f"The accelerator would be {found['speed_up']:.0f} times the fastest path on {found['threads']} thread(s). "
        f"The paper reports {paper.GOPS} GOP/s, and {paper.TIMES_ITS_CPU} times an i7-8700K."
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


def _seconds(work: Callable[[], object]) -> float:
    """The quickest of several calls, after one to warm up."""
    work()
    times: list[float] = []
    while sum(times) < SECONDS or len(times) < 3:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
