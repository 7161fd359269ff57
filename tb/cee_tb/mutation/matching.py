"""A quick proof for blocks with large memories, in which `dprove` runs out of time even on a dead wire."""

import re

from cee_tb.mutation.equivalence import Solver, _selecting

_CPU_SECONDS = 20


class MatchingSolver(Solver):
    def matches(self, number: int) -> bool:
        """From every state, design and mutant show the same outputs and go to the same state. So they always do."""
        said = self._abc(f"{number}-match", [*_selecting(number), "&get", "&cec design.aig"], _CPU_SECONDS)
        return bool(re.search(r"^Networks are equivalent", said, re.MULTILINE))
