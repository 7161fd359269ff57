"""Wraps a block so that it shows only what its user may rely on. Two such wrappers are what the solver compares.

Cycle 0 is a reset. An output shows while `matters_<output>` is high, and only until `legal` has been low.
rules/<block>.svh, if there is one, may declare those wires; it sees the ports, and `begun`, which is low in cycle 0.
A port that is itself named `legal` goes by `legal_port` there.
"""

from collections.abc import Collection
from pathlib import Path

from cee_host import design
from cee_tb.signoff.mutation.mutants import SELECT, SELECT_WIDTH, Netlist

RULES = Path(__file__).with_name("rules")


def rules(block: str) -> str:
    path = RULES / f"{block}.svh"
    return path.read_text() if path.exists() else ""


def qualifier(output: str, outputs: Collection[str]) -> str:
    """The valid of the stream that an output belongs to, by its name, or else a constant 1."""
    prefixes = [name.removesuffix("valid") for name in outputs if name.endswith("valid")]
    prefix = max((prefix for prefix in prefixes if output.startswith(prefix)), key=len, default="")
    return f"{prefix}valid" if prefix and not output.endswith(("valid", "ready")) else "1'b1"


def _wire(port: str) -> str:
    return "legal_port" if port == "legal" else port


def verilog(netlist: Netlist) -> str:
    block, inputs, outputs = netlist.block, netlist.inputs, netlist.outputs
    own_rules = rules(block.name)
    declared = design.declared_names(own_rules)
    defaults = {"legal": "1'b1"} | {f"matters_{name}": qualifier(name, outputs) for name in outputs}
    free = {name: width for name, width in inputs.items() if name not in ("clk", "rst")}
    ports = [f"input [{SELECT_WIDTH - 1}:0] {SELECT}", "input clk", "input later_reset", "output lawful"]
    ports += [f"input [{width - 1}:0] {_wire(name)}" for name, width in free.items()]
    ports += [f"output [{width - 1}:0] shown_{name}" for name, width in outputs.items()]
    lines = [
        f"module observer ({', '.join(ports)});",
        *(f"localparam {name} = {value};" for name, value in block.parameters.items()),
        "logic begun = 1'b0, broken = 1'b0;",
        "wire rst = later_reset || !begun;",
        *(f"wire [{width - 1}:0] {_wire(name)};" for name, width in outputs.items()),
        f"{block.name} u_block ({', '.join(f'.{name}({_wire(name)})' for name in [SELECT, *inputs, *outputs])});",
        own_rules,
        *(f"wire {name} = {value};" for name, value in defaults.items() if name not in declared),
        "assign lawful = begun && legal && !broken;",
        "always @(posedge clk) {begun, broken} <= {1'b1, broken || (begun && !legal)};",
        *(f"assign shown_{name} = lawful && matters_{name} ? {_wire(name)} : '0;" for name in outputs),
        "endmodule",
    ]
    return "\n".join(lines)
