"""What a model that reads text adds to `config.json`."""

from pydantic import BaseModel, ConfigDict, PositiveInt

from cee_model.text.labels import Labels


class AdapterShape(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    layers: PositiveInt
    rank: PositiveInt


class FrontEnd(BaseModel):
    """The `text` key of `config.json`."""

    # A key from a later version would change the result if it were ignored.
    model_config = ConfigDict(frozen=True, extra="forbid")

    encoder: str
    encoder_revision: str | None = None  # the commit to fetch from Hugging Face
    encoder_digest: str | None = None  # of the weights and vocabulary that the model was trained on
    encoder_width: PositiveInt
    adapter: AdapterShape | None = None
    labels: Labels
    has_examples: bool = False  # the folder holds what `cee quantize` needs
    samples: tuple[str, ...] = ()
