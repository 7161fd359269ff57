"""Files that a simulation leaves for its user."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cee_model.errors import InputError


def check_writable(path: Path | None) -> None:
    """Ask before a long run, not after it."""
    if path and (path.is_dir() or not os.access(path.parent, os.W_OK)):
        raise InputError(f"cannot write {path}")


def dump(path: Path, **arrays: ArrayLike) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as beside:
        whole = Path(beside, "dump.npz")
        np.savez(whole, allow_pickle=False, **arrays)
        whole.replace(path)


def keep_waves(waves: Path | None) -> Path | None:
    if waves is None or not waves.exists():
        return None
    kept = Path("build", "waves", f"{waves.parent.name}.fst")
    kept.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(waves, kept))
