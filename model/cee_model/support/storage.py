"""Replace several files of a folder as one step, and leave its other files alone.

A save is written aside, committed by one rename to `.saved`, and then moved into place file by file.
Readers look in `.saved` first, so wherever a save stops they see all the old files or all the new.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from cee_model.errors import InputError

COMMITTED = ".saved"


def read_file(folder: Path, name: str) -> bytes:
    committed = folder / COMMITTED / name
    try:
        return (committed if committed.exists() else folder / name).read_bytes()
    except OSError as error:
        raise InputError(f"{folder / name}: {error.strerror}") from error


def write_files(folder: Path, files: Mapping[str, bytes], outdated: Iterable[str] = ()) -> None:
    """The `outdated` files go once the new ones are safe."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _move_into_place(folder)  # what an interrupted save left
        with TemporaryDirectory(prefix=".saving-", dir=folder) as scratch:
            staged = Path(scratch, COMMITTED)
            staged.mkdir()
            for name, content in files.items():
                (staged / name).write_bytes(content)
            staged.rename(folder / COMMITTED)
        _move_into_place(folder)
        for name in outdated:
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot save there: {error.strerror}") from error


def _move_into_place(folder: Path) -> None:
    committed = folder / COMMITTED
    if committed.exists():
        for file in sorted(committed.iterdir()):
            file.replace(folder / file.name)
        committed.rmdir()
