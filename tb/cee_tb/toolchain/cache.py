"""Results of slow tools on disk, filed under a hash of everything that they depend on.

Each result has an entry: a folder whose time is that of its last use. Past `MAX_BYTES` the least recently used go.
Each process holds a lease, a locked file that dates its first use, and nothing used since a held lease is removed.
"""

import fcntl
import hashlib
import math
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from cee_tb.toolchain import tools

MAX_BYTES = 2 * 10**9


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]


def cached(kind: str, facts: object, files: Mapping[str, bytes], make: Callable[[Path], Path]) -> Path:
    """`make` gets a folder that holds `files`, and returns the file or folder to keep. A failure keeps nothing.

    What is kept is only to be read: if it has changed, it counts as damaged and is made again.
    """
    folder = _entry(kind, digest(facts, sorted(files.items())))
    kept, checksum = folder / "kept" / kind, folder / "checksum"
    with FileLock(folder / "lock"):
        with suppress(OSError):
            if checksum.read_bytes() == _checksum(kept):
                return kept
        shutil.rmtree(kept.parent, ignore_errors=True)
        kept.parent.mkdir()
        with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            for name, content in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content)
            make(draft).replace(kept)
        checksum.write_bytes(_checksum(kept))
    _trim(folder.parent)
    return kept


def _entry(kind: str, key: str) -> Path:
    """A folder in the cache, which stays at least until this process ends."""
    root = tools.cache_dir() / "results"
    (root / ".leases").mkdir(parents=True, exist_ok=True)
    with FileLock(root / ".lock"):
        _hold_lease(root)
        folder = root / f"{kind}-{key}"
        folder.mkdir(exist_ok=True)
        os.utime(folder)
    return folder


def _checksum(kept: Path) -> bytes:
    facts = []
    for path in sorted(filter(Path.is_file, kept.rglob("*"))) if kept.is_dir() else [kept]:
        with path.open("rb") as file:
            facts.append((path.name, os.access(path, os.X_OK), hashlib.file_digest(file, "sha256").digest()))
    return digest(facts).encode()


@cache
def _hold_lease(root: Path) -> None:
    """The system unlocks it when we end, however we end."""
    _oldest_lease(root)
    fcntl.flock(tempfile.mkstemp(dir=root / ".leases")[0], fcntl.LOCK_EX)


def _oldest_lease(root: Path) -> float:
    """The time of the oldest lease that is still held. The others are removed."""
    oldest = math.inf
    for lease in (root / ".leases").iterdir():
        with lease.open("r+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lease.unlink()
            except BlockingIOError:
                oldest = min(oldest, lease.stat().st_mtime)
    return oldest


def _trim(root: Path) -> None:
    with FileLock(root / ".lock"):
        in_use_since, total = _oldest_lease(root), 0
        for used, folder in sorted(((path.stat().st_mtime, path) for path in root.glob("[!.]*")), reverse=True):
            total += _size(folder)
            if total > MAX_BYTES and used < in_use_since:
                shutil.rmtree(folder, ignore_errors=True)


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # another process is building there
                total += Path(parent, name).lstat().st_size
    return total
