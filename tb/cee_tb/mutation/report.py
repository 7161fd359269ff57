"""The outcome of a mutation run."""

from pydantic import BaseModel


class Survivor(BaseModel):
    """A mutant that its bench did not kill and that the solver did not show equivalent."""

    file: str  # from the top of the checkout
    line: int
    description: str  # what was changed
    reason: str  # what the bench and the solver said


class BlockReport(BaseModel):
    name: str
    sampled: int
    killed: int
    equivalent: int
    survivors: list[Survivor]


class Report(BaseModel):
    blocks: list[BlockReport]

    @property
    def sampled(self) -> int:
        return sum(block.sampled for block in self.blocks)

    @property
    def killed(self) -> int:
        return sum(block.killed for block in self.blocks)

    @property
    def equivalent(self) -> int:
        return sum(block.equivalent for block in self.blocks)

    @property
    def score(self) -> float:
        """Percent killed of the mutants not shown equivalent. With none of those, nothing was shown: zero."""
        return 100 * self.killed / max(1, self.sampled - self.equivalent)
