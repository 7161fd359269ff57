"""A BERT-style encoder that gives exactly one vector for each character."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cee_model.errors import InputError

DEFAULT_ENCODER = "google-bert/bert-base-chinese"


class Window(NamedTuple):
    """The characters that the encoder sees at once, and those of them whose vectors are kept."""

    seen: slice  # of the text
    kept: slice  # of the window


def windows(length: int, size: int) -> Iterator[Window]:
    """Cover `length` characters in windows that overlap by half, and hand over in mid-overlap."""
    last = max(length - size, 0)
    starts = [*range(0, last, max(size // 2, 1)), last]
    handovers = [0, *((start + size + following) // 2 for start, following in pairwise(starts)), length]
    for start, (first, stop) in zip(starts, pairwise(handovers), strict=True):
        yield Window(slice(start, start + size), slice(first - start, stop - start))


class Encoder:
    """`name` is a Hugging Face name or a folder."""

    def __init__(self, name: str) -> None:
        # Importing transformers takes seconds, and most runs need no encoder.
        import transformers

        # Silence the report on BERT's unused heads and the loading bar. Downloads keep their bars.
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
        try:
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
            self.network = transformers.AutoModel.from_pretrained(name, use_safetensors=True)
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(f"cannot load the encoder {name}: {str(error).splitlines()[0]}") from error
        # Without its files a tokenizer still loads, and reads every character as unknown.
        if len(self.tokenizer) == len(self.tokenizer.all_special_ids):
            raise InputError(f"cannot load the encoder {name}: it has no vocabulary")
        self.width: int = self.network.config.hidden_size
        positions = min(self.network.config.max_position_embeddings, self.tokenizer.model_max_length)
        self.window_size: int = positions - 2  # [CLS] and [SEP]

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> list[Tensor]:
        """`[len(text), width]` for each text. The texts run as one batch, so like lengths are fastest."""
        vectors: list[list[Tensor]] = [[] for _ in texts]
        pieces = [
            (owner, text[window.seen], window.kept)
            for owner, text in zip(vectors, texts, strict=True)
            for window in windows(len(text), self.window_size)
        ]
        # Long texts add batches and do not enlarge them, which bounds the memory.
        for start in range(0, len(pieces), len(texts)):
            owners, seen, kept = zip(*pieces[start : start + len(texts)], strict=True)
            for owner, hidden, keep in zip(owners, self._hidden(seen), kept, strict=True):
                owner.append(hidden[keep])
        return [torch.cat(parts) for parts in vectors]

    def _hidden(self, texts: Sequence[str]) -> Tensor:
        """The last layer, from each text's first character on."""
        ids = [self._ids(text) for text in texts]
        mask = pad_sequence([torch.ones_like(row) for row in ids], batch_first=True)
        output = self.network(input_ids=pad_sequence(ids, batch_first=True), attention_mask=mask)
        hidden: Tensor = output.last_hidden_state[:, 1:]
        return hidden

    def _ids(self, text: str) -> Tensor:
        # The tokenizer's own splitting would merge digits and drop spaces, which moves offsets.
        characters = self.tokenizer.convert_tokens_to_ids([character.lower() for character in text])
        return torch.tensor([self.tokenizer.cls_token_id, *characters, self.tokenizer.sep_token_id])
