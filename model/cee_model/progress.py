"""Progress on standard error."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from tqdm import tqdm

Batch = TypeVar("Batch")


def progress(batches: Sequence[Batch], title: str | None) -> Iterable[Batch]:
    """Silent with no title, and for work that takes under a second."""
    return tqdm(batches, desc=title, unit="batch", mininterval=1, delay=1, disable=title is None)
