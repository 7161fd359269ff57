"""A BERT-style encoder that gives exactly one vector for each character."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from cee_model.errors import InputError
from cee_model.progress import progress

BATCH_CHARACTERS = 2048
LORA_SCALE = 2
BERT_FAMILY = ("bert", "electra", "ernie")  # their layers can be run apart from the rest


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


class Piece(NamedTuple):
    """One window of one of several texts."""

    owner: int  # which text
    seen: str
    offset: int  # of `seen` in the text
    start: int  # the kept characters, in the text
    stop: int


def like_lengths(
    pieces: Sequence[Piece], characters: int = BATCH_CHARACTERS, jitter: Sequence[float] | None = None
) -> list[list[Piece]]:
    """Batches of about `characters` each, sorted by length so that little is padding."""
    lengths = [len(piece.seen) + (jitter[index] if jitter else 0) for index, piece in enumerate(pieces)]
    batches: list[list[Piece]] = []
    for length, piece in sorted(zip(lengths, pieces, strict=True)):
        if not batches or (len(batches[-1]) + 1) * length > characters:
            batches.append([])
        batches[-1].append(piece)
    return batches


class Encoder:
    """`name` is a Hugging Face name or a folder. The layers that an adapter changes are moved to `top`."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        # Importing transformers takes seconds, and most runs need no encoder.
        import transformers

        # Silence the report on BERT's unused heads and the loading bar. Downloads keep their bars.
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
        try:
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
            config = transformers.AutoConfig.from_pretrained(name)
            config.attention_probs_dropout_prob = 0.0  # it would rule out the fused attention kernel
            self.network = transformers.AutoModel.from_pretrained(
                name, config=config, use_safetensors=True, dtype=torch.float32
            )
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(f"cannot load the encoder {name}: {str(error).splitlines()[0]}") from error
        # Without its files a tokenizer still loads, and reads every character as unknown.
        if len(self.tokenizer) == len(self.tokenizer.all_special_ids):
            raise InputError(f"cannot load the encoder {name}: it has no vocabulary")
        if config.model_type not in BERT_FAMILY:
            raise InputError(f"the encoder {name} is of type {config.model_type}, not one of {', '.join(BERT_FAMILY)}")
        self.name, self.device = name, torch.device(device)
        self.network.requires_grad_(False).to(self.device)
        self.top = nn.ModuleList()
        self.width: int = config.hidden_size
        self.window_size: int = min(config.max_position_embeddings, self.tokenizer.model_max_length) - 2  # [CLS], [SEP]

    def to(self, dtype: torch.dtype) -> None:
        self.network.to(dtype)

    def add_adapter(self, layers: int, rank: int) -> None:
        """Put a fresh LoRA adapter on every linear map of the top `layers` layers, or of all if there are fewer."""
        from peft import LoraConfig, inject_adapter_in_model

        stack = self.network.encoder
        stack.layer, self.top = stack.layer[:-layers], nn.ModuleList(list(stack.layer[-layers:]))
        maps = [name for name, module in self.top.named_modules() if isinstance(module, nn.Linear)]
        inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=LORA_SCALE * rank, target_modules=maps), self.top)
        for parameter in self._adapter_parameters().values():
            parameter.data = parameter.data.float()  # small steps vanish in bfloat16
        self.top.eval()

    def adapter(self) -> dict[str, Tensor]:
        return {name: parameter.detach().half().cpu() for name, parameter in self._adapter_parameters().items()}

    def merge_adapter(self, layers: int, rank: int, adapter: Mapping[str, Tensor]) -> None:
        """Fold a trained adapter into the weights, so that it costs no time."""
        from peft.tuners.lora import LoraLayer

        self.add_adapter(layers, rank)
        shapes = {name: parameter.shape for name, parameter in self._adapter_parameters().items()}
        if shapes != {name: tensor.shape for name, tensor in adapter.items()}:
            raise InputError(f"the model's adapter does not fit the encoder {self.name}")
        self.top.load_state_dict(adapter, strict=False)
        for module in self.top.modules():
            if isinstance(module, LoraLayer):
                module.merge()

    def tune_for_inference(self) -> None:
        """Send the linear maps to oneDNN, which on AMD processors is over twice as fast as PyTorch's default."""
        if torch.backends.mkldnn.is_available():
            for module in (*self.network.modules(), *self.top.modules()):
                if isinstance(module, nn.Linear):
                    module.register_forward_pre_hook(lambda _, inputs: inputs[0].to_mkldnn())
                    module.register_forward_hook(lambda _, inputs, output: output.to_dense())

    def pieces(self, texts: Sequence[str]) -> list[Piece]:
        return [
            Piece(owner, text[seen], seen.start, seen.start + kept.start, seen.start + kept.stop)
            for owner, text in enumerate(texts)
            for seen, kept in windows(len(text), self.window_size)
        ]

    @torch.no_grad()
    def encode(self, texts: Sequence[str], title: str | None = None) -> list[Tensor]:
        """`[len(text), width]` for each text. With a `title` it shows progress."""
        pieces = self.pieces(texts)
        vectors = [torch.empty(len(text), self.width) for text in texts]
        for batch in progress(like_lengths(pieces), title):
            for piece, rows in zip(batch, self.upper(batch, self.lower(batch)), strict=True):
                vectors[piece.owner][piece.start : piece.stop] = rows
        return vectors

    @torch.no_grad()
    def lower(self, batch: Sequence[Piece]) -> list[Tensor]:
        """What enters `top`, with the rows of [CLS] and [SEP]."""
        ids = [self._ids(piece.seen) for piece in batch]
        padded = pad_sequence(ids, batch_first=True).to(self.device)
        hidden = self.network(input_ids=padded, attention_mask=self._mask(ids)).last_hidden_state
        return [rows[: len(row)] for rows, row in zip(hidden, ids, strict=True)]

    def upper(self, batch: Sequence[Piece], states: list[Tensor]) -> list[Tensor]:
        """The vectors of each piece's kept characters, from what `lower` gave."""
        hidden = pad_sequence(states, batch_first=True).to(self.device, self.network.dtype)
        mask = self._mask(states)[:, None, None, :]
        for layer in self.top:
            hidden = layer(hidden, mask)
        return [
            rows[1 + piece.start - piece.offset : 1 + piece.stop - piece.offset]
            for piece, rows in zip(batch, hidden, strict=True)
        ]

    def _adapter_parameters(self) -> dict[str, nn.Parameter]:
        return {name: parameter for name, parameter in self.top.named_parameters() if "lora_" in name}

    def _mask(self, rows: Sequence[Tensor]) -> Tensor:
        ones = [torch.ones(len(row), dtype=torch.bool) for row in rows]
        return pad_sequence(ones, batch_first=True).to(self.device)

    def _ids(self, text: str) -> Tensor:
        # The tokenizer's own splitting would merge digits and drop spaces, which moves offsets.
        characters = self.tokenizer.convert_tokens_to_ids([character.lower() for character in text])
        return torch.tensor([self.tokenizer.cls_token_id, *characters, self.tokenizer.sep_token_id])
