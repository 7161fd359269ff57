"""Finds the EDA tools: those that `cee setup` installed, or else new enough ones on PATH."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from find_libpython import find_libpython
from platformdirs import user_cache_path

from cee_model.errors import InputError
from cee_tb.toolchain import process


@dataclass(frozen=True)
class Tool:
    package: str  # the conda-forge build that the project is tested with
    version_flag: str
    oldest: str  # accepted from PATH


TOOLS = {
    "verilator": Tool("verilator 5.052.*", "--version", "5.044"),
    "iverilog": Tool("iverilog 13.*", "-V", "13.0"),
    "yosys": Tool("yosys 0.69.*", "-V", "0.69"),
}

# An outer make or Python must not configure the make and Python that Verilator starts.
_WITHHELD = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "PYTHONHOME", "PYTHONPATH")
_SHARED_CACHES = Path("/var/tmp")


def cache_dir() -> Path:
    """Verilator and make cannot work under a path with a space in it."""
    chosen = os.environ.get("CEE_CACHE")
    folder = Path(chosen or user_cache_path("cee-dgcnn")).resolve()
    if not re.search(r"\s", str(folder)):
        return folder
    if chosen:
        raise InputError(f"CEE_CACHE is {folder}, and Verilator cannot work under a path with a space in it")
    return _private(_SHARED_CACHES / f"cee-dgcnn-{os.getuid()}")


def _private(folder: Path) -> Path:
    """Programs are run from it, so nobody else may have made it or be able to write there."""
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise InputError(f"{folder} is not yours alone; set CEE_CACHE to a folder whose path has no space")
    return folder


def prefix() -> Path:
    return cache_dir() / "tools"


def environment() -> dict[str, str]:
    """The environment that tools run in."""
    env = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
    env["PATH"] = os.pathsep.join([str(prefix() / "bin"), env.get("PATH", os.defpath)])
    env["CCACHE_MAXSIZE"] = "1G"  # past it, ccache removes the objects least recently used
    if (prefix() / "bin" / "verilator").exists():
        env.pop("VERILATOR_ROOT", None)
    return env


def locate(name: str) -> str | None:
    return shutil.which(name, path=environment()["PATH"])


def require(name: str) -> str:
    """The tool's version, or an error that says how to get it."""
    path = locate(name)
    if path is None:
        raise InputError(f"{name} is not installed; run `cee setup`")
    found, oldest = _version(path, TOOLS[name].version_flag), TOOLS[name].oldest
    if [*map(int, found.split("."))] < [*map(int, oldest.split("."))]:
        raise InputError(f"{path} is version {found}, and {oldest} or later is needed; run `cee setup`")
    return found


def libpython() -> str:
    """The simulator runs the bench by loading Python as a shared library."""
    found: str | None = find_libpython()
    if found is None:
        package = f"libpython{sys.version_info.major}.{sys.version_info.minor}"
        raise InputError(
            f"simulation needs Python's shared library, and {sys.executable} has none; "
            f"on Debian or Ubuntu run `sudo apt install {package}`, or else use a Python built with --enable-shared"
        )
    return found


@cache
def _version(path: str, flag: str) -> str:
    _, said = process.capture([path, flag], environment(), timeout=60)
    number = re.search(r"^(?:Verilator|Icarus Verilog version|Yosys) (\d+\.\d+)", said, re.MULTILINE)
    if number is None:
        raise InputError(f"{path} does not report a version; run `cee setup`")
    return number[1]
