"""The encoder and the projection in the CNN engine's integers: from word embeddings to the DGCNN's tokens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cee_model.cnn import integer
from cee_model.cnn.floating import FloatNetwork
from cee_model.cnn.network import Network
from cee_model.cnn.quantize import quantized
from cee_model.support.progress import progress
from cee_model.text.encoder import Encoder
from cee_model.text.encoder_layers import TOKENS, WORDS, resized
from cee_model.text.windows import Piece, pieces

BATCH_TOKENS = 512  # with the padding; a longer window is a batch alone
MAX_PADDING = 16  # tokens; a sentence that needs more costs about as much as another pass over the weights


@dataclass(frozen=True)
class Batch:
    """Sentences that share one pass over the weights."""

    pieces: Sequence[Piece]
    network: Network
    words: Tensor  # the network's input

    def places(self) -> list[tuple[int, int, int]]:
        """For each character that gets its token here: its number, its image, and its column, after [CLS]."""
        return [
            (character, image, column)
            for image, piece in enumerate(self.pieces)
            for column, character in enumerate(piece.characters, 1 + piece.kept.start)
        ]

    def scatter(self, output: Tensor, tokens: Tensor) -> None:
        """Copy the network's `output` to its characters' rows of `tokens`."""
        characters, images, columns = torch.tensor(self.places()).T
        tokens[characters] = output[images, : tokens.shape[1], 0, columns]


class IntegerEncoder:
    def __init__(self, encoder: Encoder, floating: FloatNetwork, peaks: Mapping[str, Tensor], data_frac: int) -> None:
        self.encoder = encoder
        self.network = quantized(floating, dict(peaks), fixed={TOKENS: data_frac})

    def tokens(self, texts: Sequence[str], title: str | None = None) -> Tensor:
        """int16 `[characters, length]` for the texts end to end, with zeros for what is in no sentence."""
        tokens = torch.zeros(sum(map(len, texts)), self.network.shapes[TOKENS][0], dtype=torch.int16)
        for batch in map(self.batch, progress(self.groups(texts), title)):
            batch.scatter(integer.run(batch.network, [batch.words])[TOKENS], tokens)
        return tokens

    def groups(self, texts: Sequence[str]) -> list[list[Piece]]:
        """The sentences of each batch. They are of like length, and the longest comes first."""
        groups: list[list[Piece]] = []
        for piece in sorted(pieces(texts, self.encoder.window_size), key=lambda piece: -len(piece.text)):
            if not groups or not _joins(piece, groups[-1]):
                groups.append([])
            groups[-1].append(piece)
        return groups

    def batch(self, group: Sequence[Piece]) -> Batch:
        words = [self.encoder.words(piece.text) for piece in group]
        network = resized(self.network, list(map(len, words)))
        padded = network.inputs[0].to_engine(pad_sequence(words, batch_first=True))
        return Batch(group, network, network.encode(WORDS, padded).value.short())


def _joins(piece: Piece, group: Sequence[Piece]) -> bool:
    longest = len(group[0].text)
    return (len(group) + 1) * (longest + 2) <= BATCH_TOKENS and longest - len(piece.text) <= MAX_PADDING
