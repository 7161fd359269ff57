"""The commands that join each simulator to cocotb.

cocotb's own runner has no time-out and lets the process's environment override a run's, so only its paths are used.
"""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from cocotb_tools import config
from find_libpython import find_libpython

from cee_model.errors import InputError
from cee_tb.toolchain import tools

Simulator = Literal["verilator", "icarus"]

_TIMESCALE = "1ns/1ns"
_DUMPER = 'module dumper;\n  initial begin\n    $dumpfile("{0}.fst");\n    $dumpvars(0, {0});\n  end\nendmodule\n'
# cocotb reads these, and one left over from another project must not change a run.
_WITHHELD_PREFIXES = ("COCOTB_", "GPI_", "PYGPI_", "CEE_BENCH")
_WITHHELD = ("TESTCASE", "MODULE", "TOPLEVEL", "RANDOM_SEED")


def product_name(simulator: Simulator, top: str) -> str:
    return top if simulator == "verilator" else f"{top}.vvp"


def build_commands(
    simulator: Simulator,
    folder: Path,
    *,
    top: str,
    sources: Sequence[str],
    includes: Sequence[str],
    parameters: Mapping[str, object],
    defines: Sequence[str] = (),
    waves: bool,
) -> list[list[str]]:
    """To be run in `folder`, which gets the files that they need: Icarus's compiler, or Verilator and then make.

    Paths are relative to `folder`. So ccache shares objects, and make meets no space in an installation's path.
    """
    _libpython()  # rather than find it missing after a long build
    common = [*(f"-D{name}" for name in ("COCOTB_SIM=1", *defines)), *(f"-I{place}" for place in includes), *sources]
    product = product_name(simulator, top)
    if simulator == "icarus":
        (folder / "timescale.f").write_text(f"+timescale+{_TIMESCALE}\n")
        command = ["iverilog", "-g2012", "-f", "timescale.f", "-s", top, "-o", product]
        command += [f"-P{top}.{name}={value}" for name, value in parameters.items()]
        if waves:
            (folder / "dumper.v").write_text(_DUMPER.format(top))
            return [[*command, "-s", "dumper", *common, "dumper.v"]]
        return [[*command, *common]]
    (folder / "cocotb").symlink_to(config.share_dir.parent)
    command = ["verilator", "--cc", "--exe", "--vpi", "--public-flat-rw", "--timescale", _TIMESCALE]
    command += ["--top-module", top, "--prefix", "Vtop", "-Mdir", ".", "-o", product]
    command += ["-LDFLAGS", "-Lcocotb/libs -lcocotbvpi_verilator", "cocotb/share/lib/verilator/verilator.cpp"]
    command += [f"-G{name}={value}" for name, value in parameters.items()]
    command += ["--trace-fst", "--trace-structs"] if waves else []
    return [[*command, *common], ["make", "-f", "Vtop.mk"]]


def run_command(
    simulator: Simulator,
    product: Path,
    *,
    top: str,
    bench: Path,
    only: str | None,
    seed: int,
    waves: bool,
    plus_args: Sequence[str],
    extra_env: Mapping[str, str],
) -> tuple[list[str], dict[str, str]]:
    """The command that runs the cocotb tests of the file `bench` on a compiled `product`, and its environment."""
    env = {
        name: value
        for name, value in tools.environment().items()
        if not name.startswith(_WITHHELD_PREFIXES) and name not in _WITHHELD
    }
    env |= {
        "GPI_USERS": f"{_libpython()};{config.pygpi_entry_point()}",
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(config.libs_dir), env.get("LD_LIBRARY_PATH")])),
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join([str(bench.absolute().parent), *sys.path]),
        "COCOTB_TOPLEVEL": top,
        "COCOTB_TEST_MODULES": bench.stem,
        "COCOTB_RANDOM_SEED": str(seed),
        **({"COCOTB_TEST_FILTER": only} if only else {}),
        **extra_env,
    }
    if simulator == "verilator":
        return [str(product), *plus_args], env
    module = config.lib_name_path("vpi", "icarus")
    return ["vvp", "-m", str(module), str(product), *plus_args, *(["-fst"] if waves else [])], env


def _libpython() -> str:
    """The simulator runs the bench by loading Python as a shared library."""
    found: str | None = find_libpython()
    if found is None:
        package = f"libpython{sys.version_info.major}.{sys.version_info.minor}"
        raise InputError(
            f"simulation needs Python's shared library, and {sys.executable} has none; "
            f"on Debian or Ubuntu run `sudo apt install {package}`, or else use a Python built with --enable-shared"
        )
    return found
