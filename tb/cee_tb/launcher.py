"""cocotb-test knows each simulator's commands and environment. This is the only file that asks it."""

import os
import signal
import warnings
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, Literal
from unittest.mock import patch

from cee_tb import tools

Simulator = Literal["verilator", "icarus"]
COCOTB = Path(str(distribution("cocotb").locate_file("cocotb")))


def commands(simulator: Simulator, folder: Path, **options: Any) -> tuple[list[list[str]], dict[str, str]]:
    """The commands that build and then run a bench in `folder`, and the environment for the last one."""
    # cocotb-test lets the process's variables override ours, so it must not see the simulators' own.
    inherited = {
        name: value
        for name, value in tools.environment().items()
        if not name.startswith(("COCOTB_", "GPI_", "PYGPI_", "CEE_BENCH"))
        and name not in ("TESTCASE", "MODULE", "TOPLEVEL", "RANDOM_SEED")
    }
    with (
        warnings.catch_warnings(action="ignore"),
        patch.dict(os.environ, inherited, clear=True),
        patch.object(signal, "signal"),  # it would keep Ctrl-C for itself
    ):
        from cocotb_test.simulator import Icarus, Verilator

        kind = Verilator if simulator == "verilator" else Icarus
        launch = kind(sim_build=str(folder), timescale="1ns/1ns", force_compile=True, **options)
        launch.set_env()
        return launch.build_command(), launch.env
