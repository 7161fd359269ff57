"""Progress on standard error: a live bar at a terminal, and an occasional plain line in a log."""

import io
import sys
from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeVar

from tqdm import tqdm

LOG_SECONDS = 5.0  # between two lines of a log

Batch = TypeVar("Batch")


def progress(batches: Sequence[Batch], title: str | None) -> Iterator[Batch]:
    """Silent with no title."""
    with Progress(title, len(batches)) as bar:
        for done, batch in enumerate(batches, 1):
            yield batch
            bar.tick(done)


class Progress:
    """Says nothing of work that takes under a second, or with no label. Resumed work starts at `done`."""

    def __init__(self, label: str | None, total: int | None = None, done: int = 0) -> None:
        counts = "{n} of {total} in {elapsed}, {remaining} to go" if total else "{elapsed}"
        style: dict[str, Any] = {"file": _PlainLines(), "mininterval": LOG_SECONDS, "position": 0}
        if sys.stderr.isatty():
            style, counts = {"mininterval": 0.2}, "{bar:20} " + counts if total else counts
        self._bar = tqdm(
            desc=label,
            total=total,
            initial=done,
            bar_format="{desc}: " + counts + "{postfix}",
            leave=False,
            delay=1,
            miniters=0,
            disable=label is None,
            **style,
        )

    def tick(self, done: int = 0, note: str = "") -> None:
        self._bar.set_postfix_str(note, refresh=False)
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()


class _PlainLines(io.TextIOBase):
    """tqdm redraws one line with carriage returns. Here each drawing gets a line of its own."""

    def write(self, text: str) -> int:
        if text.strip():
            print(text.strip(), file=sys.stderr)
        return len(text)
