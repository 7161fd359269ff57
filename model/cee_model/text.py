"""The host's side of a model that reads text: characters to token vectors, and logits to events."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import safetensors.torch
import torch
from pydantic import BaseModel, ConfigDict, PositiveInt
from torch import Tensor
from torch.nn.functional import linear

from cee_model.encoder import Encoder
from cee_model.errors import InputError
from cee_model.folder import CONFIG_FILE, TensorFile, load_model, read_config, save_folder
from cee_model.integer import IntegerModel
from cee_model.labels import Event, Labels

__all__ = ["Event", "FrontEnd", "TextModel", "load_text_model", "save_text_model"]

TEXT_FILE = "text.safetensors"


class FrontEnd(BaseModel):
    """The `text` key of `config.json`."""

    # A key from a later version, such as an adapter, would change the result if it were ignored.
    model_config = ConfigDict(frozen=True, extra="forbid")

    encoder: str
    encoder_width: PositiveInt
    labels: Labels
    samples: tuple[str, ...] = ()


class _TextKeys(BaseModel):
    text: FrontEnd | None = None


@dataclass(frozen=True)
class TextModel:
    network: IntegerModel
    front_end: FrontEnd
    projection_weight: Tensor  # float16 [length, encoder_width]
    projection_bias: Tensor  # float16 [length]
    sample_tokens: Tensor  # float16 [characters, length]: the samples' embeddings, end to end

    def embed(self, text: str) -> Tensor:
        """float32 `[len(text), length]`. The first call loads the encoder."""
        _check_text(text)
        return self.project(self._encoder.encode([text])[0])

    def project(self, vectors: Tensor) -> Tensor:
        """The encoder's vectors to the network's float32 tokens."""
        return linear(vectors.float(), self.projection_weight.float(), self.projection_bias.float())

    def decode(self, text: str, logits: Tensor) -> list[Event]:
        """The events in the network's integer logits, `[len(text), classes]`."""
        return self.front_end.labels.decode(text, logits / 2**self.network.config.data_frac)

    def samples(self) -> list[tuple[str, Tensor]]:
        """Stored sentences with their embeddings, which need no encoder."""
        texts = self.front_end.samples
        tokens = torch.split(self.sample_tokens.float(), [len(text) for text in texts])
        return list(zip(texts, tokens, strict=True))

    def with_samples(self, texts: Sequence[str]) -> Self:
        front_end = self.front_end.model_copy(update={"samples": tuple(texts)})
        tokens = torch.cat([self.embed(text) for text in texts])
        return replace(self, front_end=front_end, sample_tokens=tokens.half())

    @cached_property
    def _encoder(self) -> Encoder:
        name, width = self.front_end.encoder, self.front_end.encoder_width
        encoder = Encoder(name)
        if encoder.width != width:
            raise InputError(f"the encoder {name} is {encoder.width} wide, but the model needs {width}")
        return encoder


def load_text_model(path: Path) -> TextModel:
    network = load_model(path)
    front_end = read_config(path, _TextKeys).text
    if front_end is None:
        raise InputError(f"{path}: this model takes arrays, not text: {CONFIG_FILE} has no text front end")
    length, classes = network.config.length, network.config.classes
    if front_end.labels.classes != classes:
        needed = front_end.labels.classes
        raise InputError(f"{path / CONFIG_FILE}: the event types need {needed} classes, not {classes}")
    tensors = TensorFile(path, TEXT_FILE)
    return TextModel(
        network,
        front_end,
        tensors.tensor("projection_weight", torch.float16, length, front_end.encoder_width),
        tensors.tensor("projection_bias", torch.float16, length),
        tensors.tensor("sample_tokens", torch.float16, sum(map(len, front_end.samples)), length),
    )


def save_text_model(model: TextModel, path: Path) -> None:
    tensors = {
        "projection_weight": model.projection_weight,
        "projection_bias": model.projection_bias,
        "sample_tokens": model.sample_tokens,
    }
    keys = {"text": model.front_end.model_dump()}
    save_folder(model.network, path, keys, {TEXT_FILE: safetensors.torch.save(tensors)})


def _check_text(text: str) -> None:
    if not text.strip():
        raise InputError("the text is empty or blank")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"the text is not valid Unicode: lone surrogate at offset {error.start}") from error
