"""Read and write the files that a model which reads text adds to its folder."""

from pathlib import Path

import safetensors.torch
import torch
from pydantic import BaseModel

from cee_model.errors import InputError
from cee_model.floating import FloatModel
from cee_model.folder import (
    CONFIG_FILE,
    EXAMPLES_FILE,
    SHIPPED,
    TEXT_FILE,
    TensorFile,
    load_model,
    read_config,
    save_folder,
)
from cee_model.integer import IntegerModel
from cee_model.support.storage import read_file
from cee_model.text.front_end import FrontEnd
from cee_model.text.labels import Labels
from cee_model.text.model import TextModel


class _TextKeys(BaseModel):
    text: FrontEnd | None = None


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
        tensors.group("peaks."),
    )


def save_text_model(model: TextModel, path: Path, examples: bytes | None = None) -> None:
    """Without new `examples`, a model keeps its old ones only in the folder that it was trained into."""
    if examples is None and (path / EXAMPLES_FILE).exists() and holds(path, model):
        examples = read_file(path, EXAMPLES_FILE)
    tensors = {
        "projection_weight": model.projection_weight,
        "projection_bias": model.projection_bias,
        "sample_tokens": model.sample_tokens,
    }
    tensors |= {f"adapter.{name}": tensor for name, tensor in model.adapter.items()}
    tensors |= {f"peaks.{name}": tensor.contiguous() for name, tensor in model.encoder_peaks.items()}
    if model.float_network:
        tensors |= {f"float.{name}": tensor for name, tensor in model.float_network.state_dict().items()}
    keys = {"text": model.front_end.model_dump() | {"has_examples": examples is not None}}
    files = {TEXT_FILE: safetensors.torch.save(tensors)} | ({} if examples is None else {EXAMPLES_FILE: examples})
    save_folder(model.network, path, keys, files)


def holds(path: Path, model: TextModel) -> bool:
    """Whether the folder's model comes from the same training as `model`, however each was quantized."""
    try:
        return torch.equal(load_text_model(path).projection_weight, model.projection_weight)
    except InputError:
        return False


def _float_network(tensors: TensorFile, network: IntegerModel, labels: Labels) -> FloatModel:
    config = network.config
    model = FloatModel(config.length, config.dilations, config.gate, labels.classes)
    model.load_state_dict(
        {name: tensors.tensor(f"float.{name}", like.dtype, *like.shape) for name, like in model.state_dict().items()}
    )
    return model.requires_grad_(False)
