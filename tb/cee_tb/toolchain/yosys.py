"""Runs Yosys scripts."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from cee_host import design
from cee_model.errors import InputError
from cee_tb.toolchain import process, tools
from cee_tb.toolchain.cache import cached

LOG = "yosys.log"
_SYNTHESIS_TIMEOUT = 7200


class YosysError(InputError):
    """Yosys refused the design or ran out of time. That says nothing about a property, and is not cached."""


def snapshot(paths: Iterable[Path]) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in paths}


def run_in(folder: Path, name: str, script: str, timeout: float) -> None:
    """Leaves `name`.ys and `name`.log in `folder`."""
    tools.require("yosys")
    log = folder / f"{name}.log"
    log.unlink(missing_ok=True)
    (folder / f"{name}.ys").write_text(script)
    if problem := process.run(["yosys", f"{name}.ys"], folder, tools.environment(), log, timeout):
        raise YosysError(process.explain(problem, log))


def run(script: str, files: Mapping[str, bytes], timeout: float = 900) -> Path:
    """The cached folder in which `script` ran: it holds the files, the log, and whatever the script wrote."""

    def make(folder: Path) -> Path:
        run_in(folder, Path(LOG).stem, script, timeout)
        return folder

    return cached("yosys", (tools.require("yosys"), script), files, make)


def run_on(top: str, parameters: design.Parameters, script: str, rtl: Path = design.RTL) -> Path:
    """`run`, after `top` has been read and elaborated."""
    paths = design.sources(top, rtl)
    elaborate = f"""
        read_verilog -sv -defer {" ".join(path.name for path in paths if not design.is_header(path))}
        hierarchy -top {top} {" ".join(f"-chparam {name} {value}" for name, value in parameters.items())}
        rename -top {top}
    """
    return run(elaborate + script, snapshot(paths), _SYNTHESIS_TIMEOUT)
