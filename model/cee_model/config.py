"""The shape and number formats of a network: what a bitstream is built for."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt

from cee_model.arithmetic import Gate

FORMAT = 1
MAX_LENGTH = 16384
MAX_CLASSES = 512
MAX_DILATION = 16

Dilation = Annotated[StrictInt, Field(ge=1, le=MAX_DILATION)]


class Config(BaseModel):
    """The hardware's keys of `config.json`. Other keys belong to the text front end."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    length: StrictInt = Field(ge=1, le=MAX_LENGTH)
    dilations: tuple[Dilation, ...] = Field(min_length=1)
    gate: Gate
    data_frac: StrictInt = Field(ge=6, le=12)
    weight_frac: StrictInt = Field(ge=0, le=7)
    fc_frac: StrictInt = Field(ge=0, le=15)
    classes: StrictInt = Field(ge=1, le=MAX_CLASSES)

    @property
    def layers(self) -> int:
        return len(self.dilations)
