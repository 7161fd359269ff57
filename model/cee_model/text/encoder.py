"""A BERT-style encoder that gives exactly one vector for each character, and reads each sentence on its own."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from cee_model.support.progress import progress
from cee_model.text.pretrained import load_pretrained
from cee_model.text.windows import pieces

BATCH_CHARACTERS = 1024

Item = TypeVar("Item")


class Encoder:
    def __init__(self, name: str, revision: str | None = None) -> None:
        from transformers import AttentionInterface

        self.name = name
        self.network, self.tokenizer, self.revision, self.digest = load_pretrained(name, revision)
        AttentionInterface.register("within_sentences", _attend_within_sentences)
        self.network.set_attn_implementation("within_sentences")
        config = self.network.config
        self.width: int = config.hidden_size
        self.window_size: int = min(config.max_position_embeddings, self.tokenizer.model_max_length) - 2  # [CLS], [SEP]

    def use_onednn(self) -> None:
        """Send the linear maps to oneDNN, whose sums do not depend on how many rows it is given."""
        if torch.backends.mkldnn.is_available():
            for module in self.network.modules():
                if isinstance(module, nn.Linear):
                    module.register_forward_pre_hook(lambda _, inputs: inputs[0].to_mkldnn())
                    module.register_forward_hook(lambda _, inputs, output: output.to_dense())

    @torch.no_grad()
    def encode(self, texts: Sequence[str], title: str | None = None) -> list[Tensor]:
        """`[len(text), width]` for each text, with zeros for what is in no sentence. A `title` shows progress."""
        vectors = torch.zeros(sum(map(len, texts)), self.width)
        for batch in progress(in_batches(pieces(texts, self.window_size), lambda piece: len(piece.text)), title):
            for piece, found in zip(batch, self.run([piece.text for piece in batch]), strict=True):
                vectors[piece.characters] = found[piece.kept].to(vectors)
        return list(vectors.split([len(text) for text in texts]))

    def words(self, sentence: str) -> Tensor:
        """The word embeddings of a plain sentence, with those of [CLS] and [SEP]."""
        words: Tensor = self.network.get_input_embeddings().weight[self.ids(sentence)]
        return words

    def ids(self, sentence: str) -> list[int]:
        # The tokenizer's own splitting would merge digits and drop spaces, which moves offsets.
        tokenizer = self.tokenizer
        return list(tokenizer.convert_tokens_to_ids([tokenizer.cls_token, *sentence, tokenizer.sep_token]))

    def run(self, sentences: Sequence[str]) -> list[Tensor]:
        """The vectors of plain sentences that each fit a window.

        They pass through the network end to end, with no padding, so that none changes even the rounding of another.
        """
        device = self.network.device
        ids = torch.tensor([[each for sentence in sentences for each in self.ids(sentence)]], device=device)
        lengths = [len(sentence) + 2 for sentence in sentences]
        positions = torch.cat([torch.arange(length) for length in lengths])[None].to(device)
        output = self.network(ids, token_type_ids=torch.zeros_like(ids), position_ids=positions, lengths=lengths)
        return [rows[1:-1] for rows in output.last_hidden_state[0].split(lengths)]


def in_batches(items: Iterable[Item], length: Callable[[Item], int], limit: int = BATCH_CHARACTERS) -> list[list[Item]]:
    """Runs of `items`, each of at most `limit` characters or else of one item."""
    batches: list[list[Item]] = []
    room = 0
    for item in items:
        if not batches or length(item) > room:
            batches.append([])
            room = limit
        batches[-1].append(item)
        room -= length(item)
    return batches


def _attend_within_sentences(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: Any, lengths: list[int], **__: Any
) -> tuple[Tensor, None]:
    """Transformers' attention, on `[1, heads, tokens, values]`."""
    if query.is_cuda:  # a GPU is quicker at one large product than at many small ones
        sentence = torch.repeat_interleave(torch.tensor(lengths)).to(query.device, non_blocking=True)
        return scaled_dot_product_attention(query, key, value, sentence[:, None] == sentence).transpose(1, 2), None
    parts = zip(*(tensor.split(lengths, dim=2) for tensor in (query, key, value)), strict=True)
    return torch.cat([scaled_dot_product_attention(*part).transpose(1, 2) for part in parts], dim=1), None
