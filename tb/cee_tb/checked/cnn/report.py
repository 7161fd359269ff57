"""What a checked run of the CNN engine found."""

from pydantic import BaseModel, Field

from cee_tb.checked.report import Mismatch, Report


class PixelMismatch(Mismatch):
    name: str  # of the layer
    image: int
    channel: int
    row: int
    column: int

    @property
    def order(self) -> tuple[int, ...]:
        return self.layer, self.image

    def place(self, layers: int) -> str:
        pixel = f"image {self.image}, channel {self.channel}, row {self.row}, column {self.column}"
        return f"layer {self.layer} ({self.name}), {pixel}"


class LayerReport(BaseModel):
    name: str
    macs: int
    cycles: int = 0
    read_bytes: int = 0
    written_bytes: int = 0
    mismatches: int = 0


class CnnReport(Report):
    first_mismatch: PixelMismatch | None = None
    layers: list[LayerReport] = Field(default_factory=list)
