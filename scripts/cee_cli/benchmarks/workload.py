"""What the benchmarks run: the paper's network with seeded weights and tokens, and how its work is counted."""

from pathlib import Path

import numpy as np
from torch import Tensor

from cee_cli.benchmarks.paper import NETWORK
from cee_model.folder import save_model
from cee_model.integer import IntegerModel
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.kit import stimulus

# Three taps and the gate for each value and layer, and the classifier: the direct form, whatever Winograd saves.
MULTIPLY_ADDS = NETWORK.length * (4 * NETWORK.layers + NETWORK.classes)


def gops(tokens_per_second: float) -> float:
    """A multiply-add is two operations. Sigmoids, rounding and subtractions count for nothing."""
    return 2 * MULTIPLY_ADDS * tokens_per_second / 1e9


def model_and_tokens(count: int) -> tuple[IntegerModel, Tensor]:
    rng = np.random.default_rng(1)
    return stimulus.live_model(rng, NETWORK), stimulus.live_tokens(rng, NETWORK, count)


def job(folder: Path, tokens: int, lanes: int) -> DgcnnJob:
    """`folder` must be empty."""
    model, values = model_and_tokens(tokens)
    save_model(model, folder / "model")
    np.save(folder / "tokens.npy", values)
    return DgcnnJob(model=folder / "model", input=folder / "tokens.npy", lanes=lanes)
