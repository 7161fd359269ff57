"""Read and write a model folder: `config.json`, `weights.safetensors`, and what a front end adds."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from torch import Tensor

from cee_model.config import FORMAT, Config
from cee_model.errors import InputError
from cee_model.integer import IntegerModel
from cee_model.support.storage import read_file, write_files
from cee_model.support.validation import first_problem

SHIPPED = Path(__file__).parent / "shipped"
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "weights.safetensors"
TEXT_FILE = "text.safetensors"
EXAMPLES_FILE = "examples.safetensors"

Schema = TypeVar("Schema", bound=BaseModel)


def load_model(path: Path) -> IntegerModel:
    config = read_config(path, Config)
    weights = TensorFile(path, WEIGHTS_FILE)
    return IntegerModel(
        config,
        conv_weight=weights.tensor("conv_weight", torch.int8, config.layers, 3),
        conv_bias=weights.tensor("conv_bias", torch.int16, config.layers),
        fc_weight=weights.tensor("fc_weight", torch.int8, config.classes, config.length),
        fc_bias=weights.tensor("fc_bias", torch.int16, config.classes),
    )


def save_model(model: IntegerModel, path: Path) -> None:
    save_folder(model, path, keys={}, files={})


def save_folder(model: IntegerModel, path: Path, keys: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    """Save `model` together with a front end's config keys and files. No file of an earlier model stays."""
    check_destination(path)
    outdated = {TEXT_FILE, EXAMPLES_FILE} - {*files} if (path / CONFIG_FILE).exists() else set()
    config = json.dumps({**model.config.model_dump(), **keys}, ensure_ascii=False, indent=2) + "\n"
    weights = safetensors.torch.save(
        {
            "conv_weight": model.conv_weight.to(torch.int8).contiguous(),
            "conv_bias": model.conv_bias.to(torch.int16).contiguous(),
            "fc_weight": model.fc_weight.to(torch.int8).contiguous(),
            "fc_bias": model.fc_bias.to(torch.int16).contiguous(),
        }
    )
    write_files(path, {CONFIG_FILE: config.encode(), WEIGHTS_FILE: weights, **files}, outdated)


def check_destination(path: Path) -> None:
    """Refuse a place where a save would fail or do harm. Long jobs ask before they start."""
    nearest = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{path}: cannot save there: {nearest} is not a folder that can be written")
    if (path / CONFIG_FILE).exists() and b'"dilations"' not in read_file(path, CONFIG_FILE):
        raise InputError(f"{path / CONFIG_FILE} belongs to something else; save the model in another folder")


def read_config(path: Path, schema: type[Schema]) -> Schema:
    """The keys of `config.json` that `schema` describes."""
    if not path.is_dir():
        raise InputError(f"{path}: no such model folder")
    file = path / CONFIG_FILE
    try:
        keys = json.loads(read_file(path, CONFIG_FILE))  # given bytes, json skips a BOM
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: not valid JSON: {error}") from error
    match keys:
        case {"format": int(found)} if found > FORMAT:
            raise InputError(f"{file}: format {found} is newer than format {FORMAT}; upgrade cee-dgcnn")
    try:
        return schema.model_validate(keys)
    except ValidationError as error:
        raise InputError(f"{file}: {first_problem(error)}") from error


class TensorFile:
    """A safetensors file whose tensors are checked as they are taken."""

    def __init__(self, folder: Path, name: str) -> None:
        self.file = folder / name
        try:
            self._tensors = safetensors.torch.load(read_file(folder, name))
        except SafetensorError as error:
            raise InputError(f"{self.file}: damaged: {error}") from error

    def tensor(self, name: str, dtype: torch.dtype, *shape: int) -> Tensor:
        if name not in self._tensors:
            raise InputError(f"{self.file}: the tensor {name} is missing")
        tensor = self._tensors[name]
        if (tensor.dtype, tensor.shape) != (dtype, shape):
            found, needed = _describe(tensor.dtype, tensor.shape), _describe(dtype, shape)
            raise InputError(f"{self.file}: {name} is {found}, but {CONFIG_FILE} calls for {needed}")
        if not tensor.isfinite().all():
            raise InputError(f"{self.file}: {name} holds NaN or infinity")
        return tensor

    def group(self, prefix: str) -> dict[str, Tensor]:
        """The tensors whose names begin with `prefix`, by the rest of their names."""
        found = {name: tensor for name, tensor in self._tensors.items() if name.startswith(prefix)}
        return {name.removeprefix(prefix): self.tensor(name, t.dtype, *t.shape) for name, t in found.items()}


def _describe(dtype: torch.dtype, shape: tuple[int, ...]) -> str:
    return f"{str(dtype).removeprefix('torch.')} {list(shape)}"
