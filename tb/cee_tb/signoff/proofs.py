"""Proves the assertions of a property file by induction, and finds traces from reset, with Yosys's SAT solver."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cee_host import design
from cee_tb.toolchain import yosys

# Every x and every undriven net may take any value. Logic that no property reads is dropped.
_PREPARE = """
chformal -lower
memory_map
setundef -undriven -anyseq
opt -keepdc -nodffe -nosdff
splitcells
opt_clean
check -assert
tee -q -o asserts.txt select -list t:$assert
tee -q -o covers.txt select -list t:$cover
write_rtlil model.il
"""

# The solver knows only assertions, so a cover is reached by refuting its opposite.
_COVER_AS_ASSERT = rb"""
module \$cover (input A, EN);
  \$assert _TECHMAP_REPLACE_ (.A(!A), .EN(EN));
endmodule
"""

_TRACE = "trace.vcd"


class ProofError(AssertionError):
    """An assertion is false, or the induction does not close."""


@dataclass(frozen=True)
class Proof:
    properties: Path  # <block>_proof.sv, which wraps <block>; the modules that it shares lie beside it
    parameters: design.Parameters = field(default_factory=dict)
    induction: int = 1  # the most cycles of history that the induction may assume
    reach: int = 12  # the cycles in a trace
    clocked: bool = True  # `rst` is high in the first cycle, and registers start with any value
    rtl: Path = design.RTL

    @property
    def assertions(self) -> list[str]:
        return self._names("asserts.txt")

    @property
    def covers(self) -> list[str]:
        return self._names("covers.txt")

    def prove(self) -> None:
        """Returns only if every assertion holds in every cycle."""
        if not self.assertions:
            raise ProofError(f"{self.properties.name} asserts nothing")
        folder = self._solve("delete t:$cover", f"-tempinduct -maxsteps {self.induction}")
        log = (folder / yosys.LOG).read_text()
        if "model found for base case: FAIL!" in log:
            raise ProofError(f"an assertion fails from reset; see {folder / _TRACE}")
        if "Induction step proven: SUCCESS!" not in log:
            raise ProofError(f"the induction does not close in {self.induction} cycle(s); see {folder / _TRACE}")

    def trace(self, name: str) -> Path | None:
        """Waves from reset that break this assertion or reach this cover, if `reach` cycles are enough."""
        only = f"select -assert-count 1 c:{name}\ndelete t:$assert t:$cover %u c:{name} %d\ntechmap -map cover.v"
        folder = self._solve(only, f"-seq {self.reach}")
        return folder / _TRACE if "model found: FAIL!" in (folder / yosys.LOG).read_text() else None

    @cached_property
    def _model(self) -> Path:
        top = self.properties.stem
        block = design.sources(top.removesuffix("_proof"), self.rtl)
        paths = [*block, *design.sources(top, self.properties.parent)]
        options = [f"-G {name}={value}" for name, value in self.parameters.items()]
        options += [path.name for path in paths if not design.is_header(path)]
        # The slang front end lets a property name a register inside the block.
        return yosys.run(f"read_slang --top {top} {' '.join(options)}{_PREPARE}", yosys.snapshot(paths))

    def _names(self, listing: str) -> list[str]:
        return sorted(line.partition("/")[2] for line in (self._model / listing).read_text().splitlines())

    def _solve(self, preparation: str, mode: str) -> Path:
        reset = "-set-at 1 rst 1" if self.clocked else ""
        script = f"""
            read_rtlil model.il
            {preparation}
            opt_clean
            sat {mode} {reset} -prove-asserts -set-assumes -show-inputs -show-regs -dump_vcd {_TRACE}
        """
        return yosys.run(script, yosys.snapshot([self._model / "model.il"]) | {"cover.v": _COVER_AS_ASSERT})
