"""`cee export`: what an integrator needs to build the accelerator for one model."""

import json
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import numpy as np
import yaml
from peakrdl_cheader.exporter import CHeaderExporter

from cee_host import design, layout, registers
from cee_model.errors import InputError
from cee_model.folder import SHIPPED, load_model
from cee_model.integer import IntegerModel
from cee_tb.kit import stimulus

TOP = "cee_dgcnn"
_JOB_TOKENS = 8
_RENAMED = {"clk": ("aclk", "aclk"), "rst": ("aresetn", "!aresetn")}  # the top's port, and what it drives


def run(args: Namespace) -> bool:
    model, out = load_model(args.model or SHIPPED), args.out.resolve()
    lanes = design.choose_lanes(model.config, args.lanes)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{args.out} exists and is not an empty folder")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as beside:
        draft = Path(beside, "export")
        _write_rtl(draft, design.parameters(model.config, lanes))
        _write_software(draft, model)
        _copy((Path(__file__).parents[1] / "vivado").iterdir(), draft / "vivado")
        files = sorted(str(path.relative_to(draft)) for path in draft.rglob("*") if path.is_file())
        # Moving into a folder that exists keeps it valid as somebody's working directory.
        out.mkdir(exist_ok=True)
        for entry in draft.iterdir():
            entry.rename(out / entry.name)
    summary = f"Wrote {TOP} with {lanes} lanes to {args.out}: {len(files)} files"
    print(json.dumps({"top": TOP, "lanes": lanes, "files": files}) if args.json else summary)
    return True


def _copy(paths: Iterable[Path], folder: Path) -> None:
    """Without their modes, since an installed package may be read-only."""
    folder.mkdir(parents=True)
    for path in paths:
        shutil.copyfile(path, folder / path.name)


def _write_rtl(folder: Path, parameters: design.Parameters) -> None:
    paths = design.sources("accelerator")
    sources = [f"rtl/{path.name}" for path in paths]
    _copy(paths, folder / "rtl")
    top = f"rtl/{TOP}.v"
    (folder / top).write_text(_verilog_2001_top(parameters))
    (folder / "files.f").write_text("\n".join([*sources, top, ""]))
    core = {
        "name": f"::{TOP}:{version('cee-dgcnn')}",
        "description": "CEE-DGCNN event detection accelerator",
        "filesets": {
            "rtl": {"files": sources, "file_type": "systemVerilogSource"},
            "top": {"files": [top], "file_type": "verilogSource"},
        },
        "parameters": {"ADDR_WIDTH": {"datatype": "int", "default": 32, "paramtype": "vlogparam"}},
        "targets": {"default": {"filesets": ["rtl", "top"], "toplevel": TOP}},
    }
    (folder / f"{TOP}.core").write_text("CAPI=2:\n" + yaml.safe_dump(core, sort_keys=False))


def _verilog_2001_top(parameters: design.Parameters) -> str:
    ports, connections = [], []
    for direction, width, name in design.ports("accelerator"):
        outer, driven = _RENAMED.get(name, (name, name))
        ports.append(f"{direction:<6} wire {width:<16} {outer}")
        connections.append(f".{name}({driven})")
    overrides = [f".{name}({value})" for name, value in {**parameters, "ADDR_WIDTH": "ADDR_WIDTH"}.items()]

    def listed(items: list[str]) -> str:
        return ",\n".join(f"    {item}" for item in items)

    return (
        "// The accelerator, set to one model's parameters. Written by `cee export`.\n"
        f"module {TOP} #(\n    parameter integer ADDR_WIDTH = 32  // bits of a memory address, 12 to 64\n"
        f") (\n{listed(ports)}\n);\n"
        f"  accelerator #(\n{listed(overrides)}\n  ) u_accelerator (\n{listed(connections)}\n  );\nendmodule\n"
    )


def _write_software(folder: Path, model: IntegerModel) -> None:
    CHeaderExporter().export(registers.address_map(registers.DGCNN), str(folder / f"{TOP}.h"))
    (folder / "weights.bin").write_bytes(layout.weight_image(model))
    tokens = stimulus.live_tokens(np.random.default_rng(1), model.config, _JOB_TOKENS)
    trace = model.trace(tokens)
    (folder / "job").mkdir()
    (folder / "job/input.bin").write_bytes(layout.token_bytes(tokens))
    (folder / "job/expected.bin").write_bytes(layout.result_image(trace))
    facts = {
        "tokens": len(tokens),
        "result_bytes": layout.result_bytes(model.config),
        "saturated": bool(trace.saturated.any()),
        "network": model.config.model_dump(),
    }
    (folder / "job/job.json").write_text(json.dumps(facts, indent=2) + "\n")
