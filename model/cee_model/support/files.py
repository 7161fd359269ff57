"""The files of a folder, as its owner sees them."""

import os
from collections.abc import Iterator
from pathlib import Path


def files_under(path: Path) -> list[Path]:
    """In order of name, and each once, however many links lead to it. A file gives itself.

    Hidden files and folders are left out, since editors and version control keep their copies there.
    """
    seen = set()

    def walk(entry: Path) -> Iterator[Path]:
        if (real := os.path.realpath(entry)) in seen:
            return
        seen.add(real)
        if not entry.is_dir():
            yield entry
            return
        for child in sorted(entry.iterdir()):
            if not child.name.startswith("."):
                yield from walk(child)

    return list(walk(path))
