"""Results of slow tools on disk, filed under a hash of everything that they depend on."""

import hashlib
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from filelock import FileLock

from cee_tb import tools


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]


def cached(kind: str, facts: object, files: Mapping[str, bytes], make: Callable[[Path], Path]) -> Path:
    """`make` gets a folder that holds `files`, and returns the file or folder to keep. A failure keeps nothing."""
    key = digest(facts, sorted(files.items()))
    kept = tools.cache_dir() / kind / key
    kept.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(kept.with_suffix(".lock")):
        if not kept.exists():
            with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
                folder = Path(scratch, key)
                folder.mkdir()
                for name, content in files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(content)
                make(folder).replace(kept)
    return kept
