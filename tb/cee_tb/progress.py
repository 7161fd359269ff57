"""Progress on standard error: a live bar at a terminal, an occasional line in a log."""

import sys
from typing import Self

from tqdm import tqdm


class Progress:
    """Says nothing about a step that ends before its first tick."""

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
