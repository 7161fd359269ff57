"""The outcome of a mutation run."""

from collections.abc import Container

from pydantic import BaseModel

TARGET = 99  # percent
REPORTED_ONLY = ("cnn",)  # folders of rtl/ that have a score but no target


class Survivor(BaseModel):
    """A mutant that its bench did not kill and that the solver did not show equivalent."""

    file: str  # from the top of the checkout
    line: int
    description: str  # what was changed
    reason: str  # what the bench and the solver said


class BlockReport(BaseModel):
    name: str
    folder: str  # of rtl/
    sampled: int
    killed: int
    equivalent: int
    survivors: list[Survivor]


class Report(BaseModel):
    seed: int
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
        """Percent killed of the mutants not shown equivalent, rounded down. With none of those, it is zero."""
        return 10_000 * self.killed // max(1, self.sampled - self.equivalent) / 100

    @property
    def by_folder(self) -> dict[str, "Report"]:
        return {folder: self._within([folder]) for folder in sorted({block.folder for block in self.blocks})}

    @property
    def scores(self) -> dict[str, float]:
        return {folder: part.score for folder, part in self.by_folder.items()}

    @property
    def folders(self) -> str:
        return " and ".join(f"rtl/{folder}" for folder in self.by_folder)

    @property
    def held(self) -> "Report":
        """The part that must reach the target. If only other blocks were run, they are judged instead."""
        return self._within({*self.by_folder} - {*REPORTED_ONLY} or REPORTED_ONLY)

    @property
    def passed(self) -> bool:
        return self.held.score >= TARGET

    def _within(self, folders: Container[str]) -> "Report":
        return Report(seed=self.seed, blocks=[block for block in self.blocks if block.folder in folders])
