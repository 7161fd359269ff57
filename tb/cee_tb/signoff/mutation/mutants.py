"""Samples faults in a block's own logic, and builds them all into one netlist."""

import json
import math
import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cee_host import design
from cee_tb.signoff.mutation.blocks import Block
from cee_tb.toolchain import yosys

SELECT, SELECT_WIDTH = "mutant", 12  # the netlist's extra input: 0 is the design itself, n its nth mutant
YOSYS_TIMEOUT = 1200

_FLOOR = 30
_CHANGES = {
    "inv": "inverted",
    "const0": "stuck at 0",
    "const1": "stuck at 1",
    "cnot0": "inverted while bit {ctrlbit} is 0",
    "cnot1": "inverted while bit {ctrlbit} is 1",
}


@dataclass(frozen=True)
class Mutant:
    number: int
    command: str  # what makes it in Yosys
    file: str
    line: int
    description: str


@dataclass(frozen=True)
class Netlist:
    """A block with all of its mutants, in `folder`: mutants.il, and the same in Verilog under netlist/."""

    block: Block
    folder: Path
    mutants: list[Mutant]
    inputs: dict[str, int]  # the widths of the block's own ports
    outputs: dict[str, int]


def build(block: Block, folder: Path, seed: int) -> Netlist:
    module = _elaborate(block, folder)
    mutants = _sample(block, module, folder, random.Random(f"{seed} {block.name}"))
    (folder / "netlist").mkdir()
    script = [
        "read_rtlil design.il",
        f"add -input {SELECT} {SELECT_WIDTH} {block.name}",
        *(f"{mutant.command} -ctrl {SELECT} {SELECT_WIDTH} {mutant.number}" for mutant in mutants),
        "flatten -noscopeinfo",
        "pmuxtree",  # a mutant may select two cases at once, which Verilator and the solver must read alike
        "opt_clean -purge",
        "write_rtlil mutants.il",
        f"write_verilog -noattr netlist/{block.name}.v",
    ]
    yosys.run_in(folder, "mutate", "\n".join(script), YOSYS_TIMEOUT)
    inputs, outputs = (
        {name: len(port["bits"]) for name, port in module["ports"].items() if port["direction"] == direction}
        for direction in ("input", "output")
    )
    return Netlist(block, folder, mutants, inputs, outputs)


def _elaborate(block: Block, folder: Path) -> Any:
    # Paths end up in the cells' names, and so in the sample. Relative ones are the same in every checkout.
    (folder / "rtl").symlink_to(block.rtl)
    paths = [Path("rtl") / path.relative_to(block.rtl) for path in block.sources]
    includes = " ".join(sorted({"-Irtl", *(f"-I{path.parent}" for path in paths)}))
    files = " ".join(str(path) for path in paths if not design.is_header(path))
    overrides = " ".join(f"-set {name} {value}" for name, value in block.parameters.items())
    script = [
        f"read_verilog -sv -defer {includes} {files}",
        f"chparam {overrides} {block.name}",
        f"hierarchy -check -top {block.name}",
        f"rename -top {block.name}",
        "proc -norom; opt -mux_undef; wreduce; opt",
        "setundef -zero t:* t:$mem* %d",
        "write_rtlil design.il",
        "write_json design.json",
    ]
    yosys.run_in(folder, "elaborate", "\n".join(script), YOSYS_TIMEOUT)
    return json.loads((folder / "design.json").read_text())["modules"][block.name]


def _sample(block: Block, module: Any, folder: Path, rng: random.Random) -> list[Mutant]:
    # Buses and lanes repeat one idea many times, so the count grows more slowly than the number of pins.
    pins = sum(min(len(bits), 32) for cell in module["cells"].values() for bits in cell["connections"].values())
    count = max(_FLOOR, round(1.6 * math.sqrt(pins)))
    listing = f"mutate -list {2 * count} -seed {rng.randrange(1, 2**31)} -o candidates.ys {block.name}"
    yosys.run_in(folder, "sample", f"read_rtlil design.il\n{listing}", YOSYS_TIMEOUT)
    lines = (folder / "candidates.ys").read_text().splitlines()
    commands = sorted({line.partition(" -src ")[0] for line in lines if _is_fault(_options(line), module)})
    chosen = rng.sample(commands, min(count, len(commands)))
    return [_mutant(number, command, module) for number, command in enumerate(chosen, 1)]


def _options(command: str) -> dict[str, str]:
    return dict(re.findall(r" -(\w+) (\S+)", command))


def _is_fault(options: dict[str, str], module: Any) -> bool:
    """Not a change to the clock, which a cycle-by-cycle proof cannot judge, nor one that changes nothing."""
    cell = module["cells"][options["cell"]]
    bit = cell["connections"][options["port"]][int(options["portbit"])]
    clock = module["ports"].get("clk", {"bits": []})["bits"]
    return bit not in [*clock, "x"] and options["mode"] != f"const{bit}"


def _mutant(number: int, command: str, module: Any) -> Mutant:
    options = _options(command)
    cell = module["cells"][options["cell"]]
    # A cell that Yosys made up has no position of its own.
    positions = f"{cell['attributes'].get('src', '')}|{module['attributes']['src']}"
    file, line = re.findall(r"([^|]+):([1-9]\d*)\.", positions)[0]
    owner = cell["type"] if cell["hide_name"] else options["cell"]
    signal = f" ({options['wire']}[{options['wirebit']}])" if "wire" in options else ""
    change = _CHANGES[options["mode"]].format(**options)
    pin = f"{options['port']}[{options['portbit']}]"
    return Mutant(number, command, file, int(line), f"{pin} of {owner}{signal} {change}")
