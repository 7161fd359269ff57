"""What a checked run found."""

from abc import abstractmethod

from pydantic import BaseModel, Field

from cee_tb.checked.taps import Cause


class Launch(BaseModel):
    """One start of the hardware. A run has several."""

    time_ns: int = 0
    items: list[int] = []  # the numbers of its tokens or images
    addresses: tuple[int, ...] = ()  # of its buffers
    end_ns: int | None = None


class Mismatch(BaseModel):
    layer: int
    expected: int
    actual: int | None  # None for X
    inputs: str  # the values that made `expected`
    cause: Cause | None = None
    no_cause: str | None = None  # why none was found
    launch: Launch = Field(default_factory=Launch, exclude=True)
    slot: int = Field(exclude=True)  # the token's or image's place in that launch

    @property
    @abstractmethod
    def order(self) -> tuple[int, ...]:
        """The lowest comes first, and starts with the layer."""

    @abstractmethod
    def place(self, layers: int) -> str: ...


class Report(BaseModel):
    layers_checked: int = 0
    mismatches: int = 0
    first_mismatch: Mismatch | None = None
    error: str | None = None  # a hang, a stray beat, an error status or a broken bus rule
    finished: bool = Field(default=False, exclude=True)
    launch: Launch = Field(default_factory=Launch, exclude=True)  # the latest

    @property
    def passed(self) -> bool:
        return self.finished and self.first_mismatch is None and self.error is None

    def note(self, wrong: Mismatch) -> None:
        if self.first_mismatch is None or wrong.order < self.first_mismatch.order:
            wrong.launch, self.first_mismatch = self.launch, wrong

    def findings(self) -> list[tuple[str, str]]:
        """What went wrong, as labelled paragraphs."""
        rows = []
        if wrong := self.first_mismatch:
            count = "One value differs" if self.mismatches == 1 else f"{self.mismatches:,} values differ"
            values = f"expected {wrong.expected}, got {'X' if wrong.actual is None else wrong.actual}"
            rows += [
                ("FAIL", f"{count} from the model.\nThe first is in {wrong.place(self.layers_checked)}: {values}."),
                ("Model", wrong.inputs),
                ("Cause", str(wrong.cause or wrong.no_cause or "")),
            ]
        return [(label, text) for label, text in [*rows, ("FAIL", self.error)] if text]

    def failure(self) -> str:
        return "\n".join(text for _, text in self.findings())
