"""Load a pretrained BERT-style encoder, and say exactly which one it is."""

import hashlib
import sys
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError

from cee_model.errors import InputError

BERT_FAMILY = ("bert", "electra", "ernie")
_UNUSED = "pooler."  # it sums up a whole sentence, and many encoders are saved without it


class Pretrained(NamedTuple):
    network: Any
    tokenizer: Any
    revision: str | None  # the commit, if it came from Hugging Face
    digest: str  # of its weights and vocabulary


def load_pretrained(name: str, revision: str | None = None) -> Pretrained:
    """`name` is a Hugging Face name or a folder."""
    # Importing transformers takes seconds, and most runs need no encoder.
    import transformers
    from huggingface_hub import hf_hub_download

    # Silence the report on BERT's unused heads and the loading bar. At a terminal, downloads keep their bars.
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        config = transformers.AutoConfig.from_pretrained(name, revision=revision)
        if config.model_type not in BERT_FAMILY:
            raise ValueError(f"it is of type {config.model_type}, not one of {', '.join(BERT_FAMILY)}")
        if not Path(name).is_dir():
            revision = Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
        network, loading = transformers.AutoModel.from_pretrained(
            name, revision=revision, config=config, use_safetensors=True, dtype="float32", output_loading_info=True
        )
        # With files or weights missing, both would still load, as a vocabulary of nothing and as random numbers.
        if len(tokenizer) == len(tokenizer.all_special_ids):
            raise ValueError("it has no vocabulary")
        if missing := sorted(key for key in loading["missing_keys"] if not key.startswith(_UNUSED)):
            raise ValueError(f"its file lacks {len(missing)} weights, such as {missing[0]}, or names them otherwise")
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(f"cannot load the encoder {name}: {str(error).splitlines()[0]}") from error
    return Pretrained(network.requires_grad_(False), tokenizer, revision, _digest(network, tokenizer))


def _digest(network: Any, tokenizer: Any) -> str:
    """The weights' names and order are left out, since a later transformers may change them."""
    weights = (weight for name, weight in network.named_parameters() if not name.startswith(_UNUSED))
    parts = sorted(hashlib.sha256(weight.detach().contiguous().numpy().data).hexdigest() for weight in weights)
    return hashlib.sha256(repr((parts, sorted(tokenizer.get_vocab().items()))).encode()).hexdigest()[:32]
