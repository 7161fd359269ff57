"""The one training loop: AdamW, a warm-up and a linear decay, with progress and checkpoints."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from cee_model.errors import InputError
from cee_model.support.progress import Progress
from cee_model.training.checkpoint import Checkpoint

WARM_UP = 0.06  # of all steps
CHECKPOINT_SECONDS = 60
LOSS_SMOOTHING = 0.01

Batch = TypeVar("Batch")


def optimize(
    model: nn.Module,
    batches: Sequence[Batch],
    loss_of: Callable[[Batch], Tensor],
    peak_rate: float,
    title: str,
    checkpoint: Checkpoint | None = None,
) -> None:
    """Take one step for each batch. A resumed run ends with the same weights as an unbroken one."""
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, fused=True)
    seeds = torch.randint(2**62, [len(batches)]).tolist()
    first = checkpoint.restore(title, optimizer) if checkpoint else 0
    saved_at, mean_loss, steps = time.monotonic(), None, len(batches)
    model.train()
    with Progress(title, steps, done=first) as bar:
        for step in range(first, steps):
            torch.manual_seed(seeds[step])  # so that dropout does not depend on where the run began
            optimizer.param_groups[0]["lr"] = peak_rate * min((step + 1) / (WARM_UP * steps), 1 - step / steps)
            loss = loss_of(batches[step])
            if not loss.isfinite():
                raise InputError(f"{title}: the loss is {loss.item()} at step {step}")
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()
            mean_loss = loss.item() if mean_loss is None else mean_loss + LOSS_SMOOTHING * (loss.item() - mean_loss)
            bar.tick(step + 1, f"loss {mean_loss:.4f}")
            if checkpoint and (step + 1 == steps or time.monotonic() - saved_at >= CHECKPOINT_SECONDS):
                checkpoint.save(title, optimizer, step + 1)
                saved_at = time.monotonic()
    model.eval()
