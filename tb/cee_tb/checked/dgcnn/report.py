"""What a checked run of the DGCNN found."""

from pydantic import Field, computed_field

from cee_tb.checked.report import Mismatch, Report


class TokenMismatch(Mismatch):
    """Its `layer` is the layer count if it is in the classifier."""

    token: int
    index: int

    @property
    def order(self) -> tuple[int, ...]:
        return self.layer, self.token, self.index

    def place(self, layers: int) -> str:
        stage = "the classifier" if self.layer == layers else f"layer {self.layer}"
        return f"{stage}, token {self.token}, element {self.index}"


class DgcnnReport(Report):
    first_mismatch: TokenMismatch | None = None
    tokens: int = 0
    cycles_per_token: float | None = None
    latency_cycles: int | None = None
    layer_latency_cycles: int | None = None
    layer_spans: list[tuple[int, int]] = Field(default_factory=list)  # cycles of a lone token's first and last beat
    job_cycles: int | None = None  # the accelerator's own count, start to end, over all chunks
    saturated_inputs: int = 0
    saturated_tokens: int = 0  # that the RTL flagged
    saturated_by_layer: list[int] = Field(default_factory=list)  # values that the model clamped; the logits come last

    @computed_field  # type: ignore[prop-decorator]
    @property
    def saturated_values(self) -> int:
        return sum(self.saturated_by_layer)
