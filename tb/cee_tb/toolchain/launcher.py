"""The command and the environment that join a compiled simulation to cocotb.

cocotb's own runner has no time-out and lets the process's environment override a run's, so only its paths are used.
"""

import os
import sys
from pathlib import Path

from cocotb_tools import config

from cee_tb.toolchain import tools
from cee_tb.toolchain.build import Build

# cocotb reads these, and one left over from another project must not change a run.
# Those that start with COVERAGE would trace a bench's Python in every cycle, which is slow.
_WITHHELD_PREFIXES = ("COCOTB_", "GPI_", "PYGPI_", "CEE_BENCH", "COVERAGE")
_WITHHELD = ("TESTCASE", "MODULE", "TOPLEVEL", "RANDOM_SEED")


def command(build: Build, product: Path, seed: int) -> list[str]:
    if build.simulator == "icarus":
        module = config.lib_name_path("vpi", "icarus")
        return ["vvp", "-m", str(module), str(product), *(["-fst"] if build.waves or build.recorder else [])]
    # Verilator has no X, so registers start with noise instead. Not under coverage, where noise would count.
    noise = [f"+verilator+rand+reset+{0 if build.coverage else 2}", f"+verilator+seed+{seed % (2**31 - 1) + 1}"]
    return [str(product), *noise, *(["--trace", "--trace-file", f"{build.top}.fst"] if build.waves else [])]


def environment(build: Build, bench: Path, seed: int) -> dict[str, str]:
    """In which the simulation runs the cocotb tests of the file `bench`."""
    env = {
        name: value
        for name, value in tools.environment().items()
        if not name.startswith(_WITHHELD_PREFIXES) and name not in _WITHHELD
    }
    return env | {
        "GPI_USERS": f"{tools.libpython()};{config.pygpi_entry_point()}",
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(config.libs_dir), env.get("LD_LIBRARY_PATH")])),
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join([str(bench.absolute().parent), *sys.path]),
        "COCOTB_TOPLEVEL": build.top,
        "COCOTB_TEST_MODULES": bench.stem,
        "COCOTB_RANDOM_SEED": str(seed),
        "COCOTB_ANSI_OUTPUT": "0",
        "COCOTB_TRUST_INERTIAL_WRITES": str(int(build.simulator == "verilator")),
        "COCOTB_REWRITE_ASSERTION_FILES": bench.name,
        "OMP_NUM_THREADS": "1",  # the model's tensors are small, and other runs want the cores
    }
