"""Runs a Yosys script."""

from collections.abc import Iterable
from pathlib import Path

from cee_model.errors import InputError
from cee_tb import process, tools

_TIMEOUT = 1200


def run(name: str, commands: Iterable[str], folder: Path) -> None:
    """Leaves `name`.ys and `name`.log in `folder`."""
    tools.require("yosys")
    script, log = folder / f"{name}.ys", folder / f"{name}.log"
    script.write_text("".join(f"{command}\n" for command in commands))
    if problem := process.run(["yosys", "-q", script.name], folder, tools.environment(), log, _TIMEOUT):
        raise InputError("\n".join([f"{script}: {problem}", *log.read_text().splitlines()[-5:]]))
