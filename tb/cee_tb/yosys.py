"""Runs a Yosys script on a set of files. Answers are cached by content and tool version."""

import hashlib
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from filelock import FileLock

from cee_model.errors import InputError
from cee_tb import process, tools

LOG = "yosys.log"


class YosysError(InputError):
    """Yosys refused the design or ran out of time. That says nothing about a property, and is not cached."""


def snapshot(paths: Iterable[Path]) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in paths}


def run(script: str, files: Mapping[str, bytes], timeout: float = 300) -> Path:
    """The folder in which `script` ran: it holds the files, the log, and whatever the script wrote."""
    key = hashlib.sha256(repr((tools.require("yosys"), script, sorted(files.items()))).encode()).hexdigest()[:20]
    done = tools.cache_dir() / "yosys" / key
    done.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(done.with_suffix(".lock")):
        if not done.exists():
            with tempfile.TemporaryDirectory(dir=done.parent) as scratch:
                folder = Path(scratch) / key
                folder.mkdir()
                for name, content in {**files, "script.ys": script.encode()}.items():
                    (folder / name).write_bytes(content)
                if problem := process.run(["yosys", "script.ys"], folder, tools.environment(), folder / LOG, timeout):
                    lines = (folder / LOG).read_text(errors="replace").splitlines()
                    said = [line for line in lines if "error" in line.lower()]
                    raise YosysError("\n".join([problem, *(said[:10] or lines[-5:])]))
                folder.replace(done)
    return done
