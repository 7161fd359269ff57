"""Progress on standard error."""

import sys
from collections.abc import Iterable, Sequence
from typing import Self, TypeVar

from tqdm import tqdm

Batch = TypeVar("Batch")


def progress(batches: Sequence[Batch], title: str | None) -> Iterable[Batch]:
    """Silent with no title, and for work that takes under a second."""
    return tqdm(batches, desc=title, unit="batch", mininterval=1, delay=1, disable=title is None)


class Progress:
    """A live bar at a terminal, and an occasional line in a log. Says nothing before its first tick."""

    def __init__(self, label: str, total: int | None = None) -> None:
        self._bar = tqdm(
            desc=label,
            total=total,
            bar_format=None if total else "{desc}: {elapsed}",
            unit="",
            leave=False,
            delay=0.2,
            miniters=0,
            mininterval=0.2 if sys.stderr.isatty() else 2,
        )

    def tick(self, done: int = 0) -> None:
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
