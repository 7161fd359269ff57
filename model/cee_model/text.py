"""The host's side of a model that reads text: characters to token vectors, and logits to events."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import safetensors.torch
import torch
from pydantic import BaseModel, ConfigDict, PositiveInt
from torch import Tensor
from torch.nn.functional import linear

from cee_model.arithmetic import quantize
from cee_model.decoding import Decoder
from cee_model.encoder import Encoder
from cee_model.errors import InputError
from cee_model.floating import FloatModel
from cee_model.folder import CONFIG_FILE, SHIPPED, TensorFile, load_model, read_config, save_folder
from cee_model.integer import IntegerModel
from cee_model.labels import Event, Labels
from cee_model.progress import progress
from cee_model.topics import BUCKETS, Topics

__all__ = [
    "CHUNK_TOKENS",
    "AdapterShape",
    "Backend",
    "Event",
    "FrontEnd",
    "TextModel",
    "in_chunks",
    "load_text_model",
    "save_text_model",
]

TEXT_FILE = "text.safetensors"
CHUNK_TOKENS = 64  # few enough to stay in the processor's cache through all layers

Backend = Callable[[Tensor], Tensor]  # the encoder's vectors to logits, on the float model's scale


class AdapterShape(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    layers: PositiveInt
    rank: PositiveInt


class FrontEnd(BaseModel):
    """The `text` key of `config.json`."""

    # A key from a later version would change the result if it were ignored.
    model_config = ConfigDict(frozen=True, extra="forbid")

    encoder: str
    encoder_width: PositiveInt
    adapter: AdapterShape | None = None
    labels: Labels
    has_examples: bool = False  # the folder holds what `cee quantize` needs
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
    adapter: Mapping[str, Tensor] = field(default_factory=dict)
    float_network: FloatModel | None = None  # what `network` was rounded from
    topics: Topics | None = None

    @property
    def decoder(self) -> Decoder:
        return Decoder(self.front_end.labels, self.topics)

    def extract(self, texts: Sequence[str], backend: Backend | None = None) -> list[list[Event]]:
        """The events of each text, by the integer model unless another backend is given."""
        if isinstance(texts, str):
            raise TypeError("extract takes a list of texts")
        if not any(texts):
            return [[] for _ in texts]
        return self.decoder.decode_all(texts, (backend or self.integer_logits)(self.encode(texts)))

    def encode(self, texts: Sequence[str], title: str | None = None) -> Tensor:
        """The encoder's vectors for the texts, end to end."""
        return torch.cat(self._encoder.encode(texts, title))

    def tokens(self, vectors: Tensor) -> Tensor:
        """What the hardware is given: int16 `[characters, length]`."""
        frac = self.network.config.data_frac
        return in_chunks(lambda rows: quantize(self.project(rows), frac).value.short(), vectors)

    def integer_logits(self, vectors: Tensor, title: str | None = None) -> Tensor:
        return self.scale(in_chunks(lambda rows: self.network.logits(self.tokens(rows)), vectors, title))

    def float_logits(self, vectors: Tensor, title: str | None = None) -> Tensor:
        network = self.float_network
        if network is None:
            raise InputError("this model has no float weights; `cee train` stores them")
        return in_chunks(lambda rows: network(self.project(rows)), vectors, title)

    def scale(self, logits: Tensor) -> Tensor:
        """Integer logits on the float model's scale, without the classes that only fill a bitstream."""
        return logits[:, : self.front_end.labels.classes] / (1 << self.network.config.data_frac)

    def embed(self, text: str) -> Tensor:
        """float32 `[len(text), length]`. The first call loads the encoder."""
        _check_text(text)
        return self.project(self.encode([text]))

    def project(self, vectors: Tensor) -> Tensor:
        """The encoder's vectors to the network's float32 tokens."""
        return linear(vectors.float(), *self._projection)

    def decode(self, text: str, logits: Tensor) -> list[Event]:
        """The events in the network's integer logits, `[len(text), classes]`."""
        return self.decoder.decode(text, self.scale(logits))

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
    def _projection(self) -> tuple[Tensor, Tensor]:
        return self.projection_weight.float(), self.projection_bias.float()

    @cached_property
    def _encoder(self) -> Encoder:
        name, width = self.front_end.encoder, self.front_end.encoder_width
        encoder = Encoder(name)
        if encoder.width != width:
            raise InputError(f"the encoder {name} is {encoder.width} wide, but the model needs {width}")
        if shape := self.front_end.adapter:
            encoder.merge_adapter(shape.layers, shape.rank, self.adapter)
        encoder.tune_for_inference()
        return encoder


@torch.no_grad()
def in_chunks(function: Callable[[Tensor], Tensor], vectors: Tensor, title: str | None = None) -> Tensor:
    return torch.cat([function(chunk.float()) for chunk in progress(torch.split(vectors, CHUNK_TOKENS), title)])


def load_text_model(path: Path | str = SHIPPED) -> TextModel:
    path = Path(path)
    network = load_model(path)
    front_end = read_config(path, _TextKeys).text
    if front_end is None:
        raise InputError(f"{path}: this model takes arrays, not text: {CONFIG_FILE} has no text front end")
    length, classes = network.config.length, network.config.classes
    if front_end.labels.classes > classes:
        needed = front_end.labels.classes
        raise InputError(f"{path / CONFIG_FILE}: the event types need {needed} classes, not {classes}")
    tensors = TensorFile(path, TEXT_FILE)
    return TextModel(
        network,
        front_end,
        tensors.tensor("projection_weight", torch.float16, length, front_end.encoder_width),
        tensors.tensor("projection_bias", torch.float16, length),
        tensors.tensor("sample_tokens", torch.float16, sum(map(len, front_end.samples)), length),
        tensors.group("adapter."),
        _float_network(tensors, network, front_end.labels) if tensors.group("float.") else None,
        _topics(tensors, len(front_end.labels.types)) if front_end.labels.topic_share else None,
    )


def save_text_model(model: TextModel, path: Path, other_files: Mapping[str, bytes] | None = None) -> None:
    tensors = {
        "projection_weight": model.projection_weight,
        "projection_bias": model.projection_bias,
        "sample_tokens": model.sample_tokens,
    }
    tensors |= {f"adapter.{name}": tensor for name, tensor in model.adapter.items()}
    if model.float_network:
        tensors |= {f"float.{name}": tensor for name, tensor in model.float_network.state_dict().items()}
    if model.topics:
        tensors |= {f"topics.{name}": tensor for name, tensor in model.topics._asdict().items()}
    keys = {"text": model.front_end.model_dump()}
    save_folder(model.network, path, keys, {TEXT_FILE: safetensors.torch.save(tensors), **(other_files or {})})


def _float_network(tensors: TensorFile, network: IntegerModel, labels: Labels) -> FloatModel:
    config = network.config
    model = FloatModel(config.length, config.dilations, config.gate, labels.classes)
    model.load_state_dict(
        {name: tensors.tensor(f"float.{name}", like.dtype, *like.shape) for name, like in model.state_dict().items()}
    )
    return model.requires_grad_(False)


def _topics(tensors: TensorFile, types: int) -> Topics:
    shapes = {"rarity": [BUCKETS], "weight": [BUCKETS, types], "bias": [types]}
    return Topics(**{name: tensors.tensor(f"topics.{name}", torch.float16, *shape) for name, shape in shapes.items()})


def _check_text(text: str) -> None:
    if not text.strip():
        raise InputError("the text is empty or blank")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"the text is not valid Unicode: lone surrogate at offset {error.start}") from error
