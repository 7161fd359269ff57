"""A model that reads text: the encoder, the projection, the network and the decoder, joined."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import linear

from cee_model.arithmetic import quantize
from cee_model.cnn.floating import FloatNetwork
from cee_model.errors import InputError
from cee_model.floating import FloatModel
from cee_model.integer import IntegerModel
from cee_model.support.progress import progress
from cee_model.text import peaks
from cee_model.text.adapter import Adapter
from cee_model.text.decoding import decode, decode_all
from cee_model.text.encoder import Encoder, in_batches
from cee_model.text.encoder_layers import float_network
from cee_model.text.front_end import FrontEnd
from cee_model.text.integer_encoder import IntegerEncoder
from cee_model.text.labels import Event, Labels

CHUNK_TOKENS = 64  # few enough to stay in the processor's cache through all layers
EXTRACT_CHARACTERS = 1 << 15  # whose vectors are held at once
HOW_TO_CALIBRATE = (
    "To get them, run `cee quantize DIR --out DIR --calibrate FILE`, where DIR is the model's folder, "
    "and FILE is a corpus or a .txt file of typical sentences"
)

Backend = Callable[[Sequence[str]], Tensor]  # texts to their logits end to end, on the float model's scale


@dataclass(frozen=True)
class TextModel:
    network: IntegerModel
    front_end: FrontEnd
    projection_weight: Tensor  # float16 [length, encoder_width]
    projection_bias: Tensor  # float16 [length]
    sample_tokens: Tensor  # float16 [characters, length]: the samples' embeddings, end to end
    adapter: Mapping[str, Tensor] = field(default_factory=dict)
    float_network: FloatModel | None = None  # what `network` was rounded from
    encoder_peaks: Mapping[str, Tensor] = field(default_factory=dict)  # these set the integer encoder's formats

    @property
    def labels(self) -> Labels:
        return self.front_end.labels

    def extract(self, texts: Iterable[str], backend: Backend | None = None) -> list[list[Event]]:
        """The events of each text, by the integer model unless another backend is given."""
        if isinstance(texts, str):
            raise TypeError("extract takes a list of texts")
        texts = [_checked(text) for text in texts]
        backend = backend or (lambda batch: self.integer_logits(self.encode(batch)))
        events: list[list[Event]] = []
        for batch in in_batches(texts, len, EXTRACT_CHARACTERS):
            logits = backend(batch) if any(batch) else torch.empty(0)
            events += decode_all(self.labels, batch, logits)
        return events

    def encode(self, texts: Sequence[str], title: str | None = None) -> Tensor:
        """The encoder's vectors for the texts, end to end."""
        return torch.cat(self._encoder.encode(texts, title))

    def tokens(self, vectors: Tensor) -> Tensor:
        """What the hardware is given: int16 `[characters, length]`."""
        frac = self.network.config.data_frac
        return in_chunks(lambda rows: quantize(self.project(rows), frac).value.short(), vectors)

    def integer_logits(self, vectors: Tensor, title: str | None = None) -> Tensor:
        return self.scale(in_chunks(lambda rows: self.network.logits(self.tokens(rows)), vectors, title))

    def all_integer_logits(self, texts: Sequence[str], title: str | None = None) -> Tensor:
        """With the integer encoder too: what the engine and the accelerator give together."""
        return self.scale(self.network.logits(self.integer_encoder.tokens(texts, title)))

    def float_logits(self, vectors: Tensor, title: str | None = None) -> Tensor:
        network = self.float_network
        if network is None:
            raise InputError("this model has no float weights; `cee train` stores them")
        return in_chunks(lambda rows: network(self.project(rows)), vectors, title)

    def scale(self, logits: Tensor) -> Tensor:
        """Integer logits on the float model's scale, without the classes that only fill a bitstream."""
        return logits[:, : self.labels.classes] / (1 << self.network.config.data_frac)

    def embed(self, text: str) -> Tensor:
        """float32 `[len(text), length]`. The first call loads the encoder."""
        return self.project(self.encode([not_blank(text)]))

    def project(self, vectors: Tensor) -> Tensor:
        """The encoder's vectors to the network's float32 tokens."""
        # In doubles, so that how the rows are batched cannot move a token across a rounding step.
        return linear(vectors.double(), *self._projection).float()

    def decode(self, text: str, logits: Tensor) -> list[Event]:
        """The events in the network's integer logits, `[len(text), classes]`."""
        return decode(self.labels, text, self.scale(logits))

    def samples(self) -> list[tuple[str, Tensor]]:
        """Stored sentences with their embeddings, which need no encoder."""
        texts = self.front_end.samples
        tokens = torch.split(self.sample_tokens.float(), [len(text) for text in texts])
        return list(zip(texts, tokens, strict=True))

    def with_samples(self, texts: Sequence[str]) -> Self:
        front_end = self.front_end.model_copy(update={"samples": tuple(texts)})
        tokens = torch.cat([self.embed(text) for text in texts])
        return replace(self, front_end=front_end, sample_tokens=tokens.half())

    def measure_encoder(self, texts: Sequence[str]) -> dict[str, Tensor]:
        """New `encoder_peaks`, from a sample of `texts`."""
        return peaks.measure(self._encoder, self._encoder_layers(), texts)

    @cached_property
    def integer_encoder(self) -> IntegerEncoder:
        if not self.encoder_peaks:
            raise InputError(f"this model has no formats for the integer encoder. {HOW_TO_CALIBRATE}")
        layers = self._encoder_layers()
        if not peaks.fit(self._encoder, layers, self.encoder_peaks):
            raise InputError(f"this model's formats do not fit its encoder. {HOW_TO_CALIBRATE}")
        return IntegerEncoder(self._encoder, layers, self.encoder_peaks, self.network.config.data_frac)

    def _encoder_layers(self) -> FloatNetwork:
        return float_network(self._encoder, self.projection_weight, self.projection_bias)

    @cached_property
    def _projection(self) -> tuple[Tensor, Tensor]:
        return self.projection_weight.double(), self.projection_bias.double()

    @cached_property
    def _encoder(self) -> Encoder:
        encoder = self.load_encoder()
        encoder.use_onednn()
        return encoder

    def load_encoder(self) -> Encoder:
        """A new copy, with the adapter merged."""
        wanted = self.front_end
        encoder = Encoder(wanted.encoder, wanted.encoder_revision)
        if encoder.width != wanted.encoder_width:
            raise InputError(
                f"the encoder {encoder.name} is {encoder.width} wide, but the model needs {wanted.encoder_width}"
            )
        if wanted.encoder_digest not in (None, encoder.digest):
            raise InputError(f"the encoder {encoder.name} has changed since this model was trained on it")
        if shape := wanted.adapter:
            Adapter(encoder, shape.layers, shape.rank).merge(self.adapter)
        return encoder


@torch.no_grad()
def in_chunks(function: Callable[[Tensor], Tensor], vectors: Tensor, title: str | None = None) -> Tensor:
    return torch.cat([function(chunk.float()) for chunk in progress(torch.split(vectors, CHUNK_TOKENS), title)])


def not_blank(text: str) -> str:
    if not _checked(text).strip():
        raise InputError("the text is empty or blank")
    return text


def _checked(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"a text must be a str, not {type(text).__name__}")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"the text is not valid Unicode: lone surrogate at offset {error.start}") from error
    return text
