"""Files that a command leaves for its user."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from numpy.typing import ArrayLike

from cee_model.errors import InputError
from cee_model.support.files import files_under


def check_writable(path: Path | None, *inputs: Path | None) -> None:
    """Ask before a long run, not after it. `inputs` are the files and folders that the command reads."""
    if path is None:
        return
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is a folder, a pipe or a device; name an ordinary file")
    folder = _target(path).parent
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: its folder is missing or read-only")
    for given in filter(None, inputs) if path.exists() else ():
        if any(file.exists() and file.samefile(path) for file in _parts(given)):
            raise InputError(f"cannot write {path}: that would overwrite the input {given}; choose another name")


def dump(path: Path, /, **arrays: ArrayLike) -> None:
    with tempfile.TemporaryDirectory(dir=_target(path).parent) as beside:
        whole = Path(beside, "dump.npz")
        with ZipFile(whole, "w") as archive:  # np.savez would take an array called `file` for its own argument
            for name, values in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, values, allow_pickle=False)
        whole.replace(_target(path))


def _target(path: Path) -> Path:
    """A link is written through, and not replaced."""
    return Path(os.path.realpath(path))


def _parts(given: Path) -> Iterator[Path]:
    """The files that make up an input. A model may name an encoder's folder, and an ONNX file its weights' files."""
    yield from files_under(given)
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):  # not a model that reads text
        yield from files_under(Path(json.loads((given / "config.json").read_bytes())["text"]["encoder"]))
    if given.suffix.lower() == ".onnx" and given.is_file():
        import onnx
        from google.protobuf.message import DecodeError

        with suppress(DecodeError):  # the importer says what is wrong with it
            graph = onnx.load(given, load_external_data=False).graph
            constants = (attribute.t for node in graph.node for attribute in node.attribute)
            for tensor in (*graph.initializer, *constants):
                yield from (given.parent / entry.value for entry in tensor.external_data if entry.key == "location")
