"""Compiles RTL for a simulator. Builds are cached by content, parameters and tool version."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from cocotb_tools import config

from cee_host import design
from cee_model.errors import InputError
from cee_tb.toolchain import process, tools
from cee_tb.toolchain.cache import cached

HARNESSES = Path(__file__).parents[1] / "hdl"
_TIMEOUT = 3600
_COMPILERS = {"verilator": "verilator", "icarus": "iverilog"}
_TIMESCALE = "1ns/1ns"
_DUMPER = 'module dumper;\n  initial begin\n    $dumpfile("{0}.fst");\n    $dumpvars(0, {0});\n  end\nendmodule\n'

Simulator = Literal["verilator", "icarus"]
# What Verilator's flags make quick. "none" keeps cocotb's own flags, as a baseline.
Tuning = Literal["build", "run", "none"]
_OPTIMIZATION = {
    # With cocotb's main() in the model's file, Verilator's headers are parsed once and not twice.
    "build": ["OPT_GLOBAL=-O2", "OPT_FAST=-O0 -include cocotb/share/lib/verilator/verilator.cpp", "VM_USER_CLASSES="],
    "run": ["OPT_GLOBAL=-O2", "OPT_FAST=-O1"],
    "none": [],
}


class BuildError(InputError):
    """The RTL does not compile."""


@dataclass(frozen=True)
class Build:
    simulator: Simulator
    top: str
    parameters: design.Parameters = field(default_factory=dict)
    rtl: Path = design.RTL
    waves: bool = False
    tuning: Tuning = "build"
    coverage: bool = False  # Verilator counts code coverage, and the bench functional coverage
    recorder: str = ""  # Verilog for a harness to include, which may record waves of ...
    recorded: tuple[str, ...] = ()  # ... these instances

    @property
    def product_name(self) -> str:
        return self.top if self.simulator == "verilator" else f"{self.top}.vvp"

    def product(self, tick: Callable[[], object] = lambda: None) -> Path:
        """The compiled simulation. `tick` is called now and then while it compiles."""
        files = self._snapshot()
        tool = tools.require(_COMPILERS[self.simulator])
        setting = (tool, tools.prefix(), version("cocotb"), Path(__file__).read_bytes())  # this file has the flags
        shape = (self.simulator, self.top, sorted(self.parameters.items()), self.waves, self.tuning, self.coverage)
        return cached("builds", (setting, shape), files, lambda scratch: self._compile(list(files), scratch, tick))

    def _snapshot(self) -> dict[str, bytes]:
        """What is hashed is what is compiled, even if someone saves a file meanwhile."""
        files = {self._place(path): path.read_bytes() for path in design.sources(self.top, self.rtl, HARNESSES)}
        return files | ({"hdl/recorder.svh": self.recorder.encode()} if self.recorder else {})

    def _place(self, path: Path) -> str:
        if path.is_relative_to(self.rtl):
            return f"rtl/{path.relative_to(self.rtl)}"
        return f"hdl/{path.name}"

    def _compile(self, files: list[str], scratch: Path, tick: Callable[[], object]) -> Path:
        """Paths are relative to `scratch`, so ccache shares objects and make meets no path with a space in it."""
        tools.libpython()  # rather than find it missing after a long build
        inputs = ["-DCOCOTB_SIM=1", *(["-DRECORDER"] if self.recorder else []), "-Irtl"]
        inputs += [f"-I{folder}" for folder in sorted({str(Path(name).parent) for name in files})]
        inputs += [name for name in files if not design.is_header(Path(name))]
        steps = self._icarus(scratch, inputs) if self.simulator == "icarus" else self._verilator(scratch, inputs)
        log = scratch / "build.log"
        for step in steps:
            problem = process.run(step, scratch, _compiler_environment(), log, _TIMEOUT, tick)
            lines = log.read_text(errors="replace").splitlines()
            # Icarus only warns of a parameter that it could not set.
            if problem or any(re.search(r"parameter .* not found|<command line>: error", x) for x in lines):
                said = [line for line in lines if re.search(r"error|warning", line, re.IGNORECASE)]
                raise BuildError("\n".join([f"{self.top} does not build:", *(said or lines)[:10]]))
        return scratch / self.product_name

    def _icarus(self, scratch: Path, inputs: list[str]) -> list[list[str]]:
        (scratch / "timescale.f").write_text(f"+timescale+{_TIMESCALE}\n")
        command = ["iverilog", "-g2012", "-f", "timescale.f", "-s", self.top, "-o", self.product_name]
        command += [f"-P{self.top}.{name}={value}" for name, value in self.parameters.items()]
        if self.waves:
            (scratch / "dumper.v").write_text(_DUMPER.format(self.top))
            return [[*command, "-s", "dumper", *inputs, "dumper.v"]]
        return [[*command, *inputs]]

    def _verilator(self, scratch: Path, inputs: list[str]) -> list[list[str]]:
        (scratch / "cocotb").symlink_to(config.share_dir.parent)
        command = ["verilator", "--cc", "--exe", "--vpi", "--public-flat-rw", "--timescale", _TIMESCALE]
        command += ["--top-module", self.top, "--prefix", "Vtop", "-Mdir", ".", "-o", self.product_name]
        command += ["-LDFLAGS", "-Lcocotb/libs -lcocotbvpi_verilator", "cocotb/share/lib/verilator/verilator.cpp"]
        command += [f"-G{name}={value}" for name, value in self.parameters.items()]
        command += ["--trace-fst", "--trace-structs"] if self.waves else []
        make = ["make", "-f", "Vtop.mk", f"-j{os.cpu_count()}", *_OPTIMIZATION[self.tuning]]
        make += ["OBJCACHE=ccache"] if tools.locate("ccache") else []
        return [[*command, *inputs, *self._verilator_flags(scratch)], make]

    def _verilator_flags(self, scratch: Path) -> list[str]:
        flags = ["--no-timing", "-Wno-lint", "-Wno-UNOPTFLAT"]  # `cee lint` looks at those
        if self.tuning == "none":
            return flags
        # Only the top's ports are visible to Python, so that the rest can be optimized.
        public = scratch / "public.vlt"
        rules = [f'public_flat_rw -module "{self.top}" -port "*"']
        # With ports that Verilator may not look through, all rows of the array share one piece of code.
        rules += ['public_flat_rw -module "dot_unit" -port "*"']
        if self.recorder:  # Verilator ignores the arguments of $dumpvars
            rules += ['tracing_off -scope "*"', *(f'tracing_on -scope "{scope}"' for scope in self.recorded)]
            flags += ["--trace-fst", "--trace-structs", "--trace-max-width", "1000000", "--no-trace-params"]
        public.write_text("\n".join(["`verilator_config", *rules, ""]))
        flags += ["--no-public-flat-rw", str(public), "--x-initial", "unique"]
        if self.coverage:
            flags += ["--coverage-line", "--coverage-expr", "--coverage-toggle", "--coverage-max-width", "65536"]
        if self.tuning == "run":
            return [*flags, "--output-split", "200000", "--output-split-cfuncs", "2000"]
        # Less code for the compiler: about half its time, and a fortieth of the speed.
        return [*flags, "--unroll-count", "1", "-fno-expand", "--output-split", "0"]


def _compiler_environment() -> dict[str, str]:
    # The tool folder has the compression libraries that FST waves need.
    return tools.environment() | {
        "CCACHE_DIR": str(tools.cache_dir() / "ccache"),
        "CPATH": str(tools.prefix() / "include"),
    }
