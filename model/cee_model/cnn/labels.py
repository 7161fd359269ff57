"""A classifier's best classes, and the right ones."""

import math
import re
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from cee_model.cnn.graph import Port
from cee_model.errors import InputError

TOP_CLASSES = 5


def classes(output: Port) -> int:
    """How many scores the output lists, or 0 if it is not a list."""
    return output.dims[0] if output.dims and math.prod(output.dims[1:]) == 1 else 0


def top_classes(scores: Tensor) -> Tensor:
    return scores.argsort(dim=-1, descending=True, stable=True)[..., :TOP_CLASSES]


def load_labels(path: Path, images: int, output: Port) -> Tensor:
    """Each image's class, from a .npy file of integers, or from a text file with one on each line."""
    if classes(output) < 2:
        found = f"{output.name} has the shape {list(output.dims)} for each image"
        raise InputError(f"labels need a first output that lists two or more scores, and {found}")
    try:
        labels = _from_array(path) if path.suffix.lower() == ".npy" else _from_text(path)
    except InputError:
        raise
    except Exception as error:  # a damaged header fails in Python's own parser, in many ways
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or f'not readable as labels: {error}'}") from error
    if len(labels) != images:
        raise InputError(f"{path}: the number of labels is {len(labels):,}, and the number of inputs is {images:,}")
    for image, label in enumerate(labels):
        if not 0 <= label < classes(output):
            raise InputError(f"{path}: input {image} has the label {label}; the classes are 0 to {classes(output) - 1}")
    return torch.tensor(labels)


def _from_array(path: Path) -> list[int]:
    array = np.lib.format.open_memmap(path, "r")
    if array.dtype.kind not in "iu" or not array.ndim or array.size != len(array):
        raise InputError(f"{path}: the labels must be a list of integers, not {array.dtype} {list(array.shape)}")
    return list(array.ravel().tolist())


def _from_text(path: Path) -> list[int]:
    lines = path.read_text("utf-8-sig").rstrip().splitlines()
    for number, line in enumerate(lines, 1):
        if not re.fullmatch(r"\s*-?[0-9]+\s*", line):
            raise InputError(f"{path}, line {number}: each line must hold one class's number and nothing else")
    return list(map(int, lines))
