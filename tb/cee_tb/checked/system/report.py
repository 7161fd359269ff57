"""What a checked run of the whole system found."""

from pydantic import Field

from cee_tb.checked.cnn.report import LayerReport, PixelMismatch
from cee_tb.checked.dgcnn.report import DgcnnReport, TokenMismatch


class EncoderMismatch(PixelMismatch):
    """Its `layer` counts the encoder's layers, and its `image` the sentences, in the order in which they ran."""

    token: int | None  # the character; None for [CLS], [SEP], padding, and where windows overlap
    index: int  # the channel

    @property
    def order(self) -> tuple[int, ...]:
        return -1, *super().order  # before all of the accelerator's layers

    def place(self, layers: int) -> str:
        token = f"position {self.column} of sentence {self.image}" if self.token is None else f"token {self.token}"
        head = f", head {self.row}" if self.row else ""
        return f"the encoder's layer {self.layer} ({self.name}), {token}{head}, element {self.index}"


class SystemReport(DgcnnReport):
    first_mismatch: TokenMismatch | EncoderMismatch | None = None  # type: ignore[assignment]
    encoder_cycles: int = 0  # the engine's own count, start to done, over all batches
    encoder_macs: int = 0  # without the padding's
    encoder_batches: int = 0
    encoder_layers: list[LayerReport] = Field(default_factory=list)
