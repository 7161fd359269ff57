"""Asks ABC whether a mutant can ever be told from the design."""

import re
from enum import StrEnum

from cee_model.errors import InputError
from cee_tb.signoff.mutation import observer
from cee_tb.signoff.mutation.mutants import SELECT, SELECT_WIDTH, YOSYS_TIMEOUT, Netlist
from cee_tb.toolchain import process, tools, yosys

_CPU_SECONDS = 20


class Proof(StrEnum):
    EQUIVALENT = "the solver showed it equivalent"
    DIFFERENT = "the solver found a difference"
    UNDECIDED = "the solver could not decide"


class Solver:
    def __init__(self, netlist: Netlist) -> None:
        self._folder = netlist.folder / "proofs"
        self._folder.mkdir()
        (self._folder / "observer.sv").write_text(observer.verilog(netlist))
        script = [
            "read_rtlil ../mutants.il",
            "read_verilog -sv -noautowire observer.sv",
            "hierarchy -check -top observer",
            "proc; check -assert observer; flatten; memory; opt_clean",
            "techmap; setundef -undriven -zero; opt_expr; dffunmap; aigmap; opt_clean",
            # -zinit makes each register's first value an input, so design and mutant start from the same noise.
            "write_aiger -zinit -symbols observer.aig",
        ]
        yosys.run_in(self._folder, "observer", "\n".join(script), YOSYS_TIMEOUT)
        self._abc("design", [*_selecting(0), "write_aiger design.aig"], cpu_seconds=1200)

    def matches(self, number: int) -> bool:
        """From every state, design and mutant show the same outputs and go to the same state. So they always do.

        This is quick on a block with large memories, in which `prove` runs out of time even on a dead wire.
        """
        said = self._abc(f"{number}-match", [*_selecting(number), "&get", "&cec design.aig"], _CPU_SECONDS)
        return bool(re.search(r"^Networks are equivalent", said, re.MULTILINE))

    def prove(self, number: int) -> Proof:
        steps = [*_selecting(number), "miter -n design.aig", "scleanup", "dprove"]
        said = self._abc(str(number), steps, _CPU_SECONDS)
        if re.search(r"^(Networks are equivalent|UNSATISFIABLE)", said, re.MULTILINE):
            return Proof.EQUIVALENT
        return Proof.DIFFERENT if re.search(r"not equivalent|\bSATISFIABLE", said, re.IGNORECASE) else Proof.UNDECIDED

    def _abc(self, name: str, steps: list[str], cpu_seconds: int) -> str:
        command = ["yosys-abc", "-s", "-q", "; ".join(steps)]
        log = self._folder / f"{name}.log"
        problem = process.run(command, self._folder, tools.environment(), log, cpu_seconds)
        if problem and "timed out" not in problem:
            raise InputError(f"ABC failed, see {log}: {problem}")
        return log.read_text()


def _selecting(number: int) -> list[str]:
    ties = [f"cof {SELECT}[{bit}] {number >> bit & 1}" for bit in range(SELECT_WIDTH)]
    return ["read_aiger observer.aig", "logic", *ties, "strash"]
