"""`cee lint`: verilator -Wall on the whole design, at full size and at the corners of its parameters."""

import json
from argparse import Namespace
from pathlib import Path

from cee_host import design
from cee_host.cnn.engine import Engine
from cee_model.config import Config
from cee_tb.toolchain import process, tools

_TOPS = ["accelerator", "cnn_engine"]
_CORNERS = [
    (1, Config(length=1, dilations=(1,), gate="glu", data_frac=6, weight_frac=0, fc_frac=0, classes=1)),
    (2, Config(length=6, dilations=(16, 5), gate="input", data_frac=12, weight_frac=7, fc_frac=15, classes=512)),
    (32, Config(length=32, dilations=(16,), gate="glu", data_frac=8, weight_frac=6, fc_frac=15, classes=67)),
]


def run(args: Namespace) -> bool:
    tools.require("verilator")
    rtl = args.rtl or design.RTL
    reached = {path for top in _TOPS for path in design.sources(top, rtl)}
    strays = [name for name, path in design.modules(rtl).items() if path not in reached and design.is_module(path)]
    builds: list[tuple[str, design.Parameters]] = [(top, {}) for top in _TOPS + strays]
    builds += [("accelerator", design.parameters(config, lanes)) for lanes, config in _CORNERS]
    builds += [("cnn_engine", Engine.sized(*array).parameters) for array in ((2, 2), (2, 32), (64, 128))]
    findings = [said for top, parameters in builds if (said := _lint(top, parameters, rtl))]
    if args.json:
        print(json.dumps({"passed": not findings, "builds": len(builds), "findings": findings}))
    else:
        print(*findings, f"{len(builds) - len(findings)} of {len(builds)} builds are lint-clean", sep="\n")
    return not findings


def _lint(top: str, parameters: design.Parameters, rtl: Path) -> str:
    command = ["verilator", "--lint-only", "-Wall", "--quiet", "--top-module", top, f"-I{rtl}"]
    command += [f"-G{name}={value}" for name, value in parameters.items()]
    command += [str(path) for path in design.sources(top, rtl) if not design.is_header(path)]
    problem, said = process.capture(command, tools.environment(), timeout=600)
    return f"{top} {dict(parameters)}\n{said or problem}" if problem else ""
