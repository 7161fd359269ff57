"""A frozen encoder's vectors for a corpus, computed once and kept on disk."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm import tqdm

from cee_model.encoder import Encoder

BATCH_TEXTS = 16


def cached_vectors(encoder_name: str, texts: Sequence[str], cache: Path) -> Tensor:
    """bfloat16 `[characters, width]`: the vectors of all the texts, end to end."""
    key = hashlib.sha256(json.dumps([encoder_name, *texts]).encode()).hexdigest()
    file = cache / f"{key[:32]}.safetensors"
    if not file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(".partial")
        save_file({"vectors": _encode(Encoder(encoder_name), texts)}, partial)
        partial.replace(file)
    return load_file(file)["vectors"]


def _encode(encoder: Encoder, texts: Sequence[str]) -> Tensor:
    by_length = sorted(set(texts), key=lambda text: (len(text), text))
    vectors: dict[str, Tensor] = {}
    for start in tqdm(range(0, len(by_length), BATCH_TEXTS), desc="encoding", unit="batch"):
        batch = by_length[start : start + BATCH_TEXTS]
        with torch.autocast("cpu", torch.bfloat16):
            vectors.update(zip(batch, (rows.bfloat16() for rows in encoder.encode(batch)), strict=True))
    return torch.cat([vectors[text] for text in texts])
