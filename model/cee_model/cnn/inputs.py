"""A network's inputs, from images, folders of images and NumPy files."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from cee_model.cnn.network import Shape, image_shape
from cee_model.errors import InputError

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def load_inputs(
    paths: Sequence[Path], shape: Shape, mean: Sequence[float] = IMAGENET_MEAN, std: Sequence[float] = IMAGENET_STD
) -> Tensor:
    """float32 `[images, *shape]`. Images are normalized by `mean` and `std`; arrays are taken as they are."""
    batches = [
        _array(path, shape) if path.suffix.lower() == ".npy" else _normalized(_image(path, shape), mean, std)
        for path in _files(paths)
    ]
    return torch.cat(batches)


def _files(paths: Sequence[Path]) -> list[Path]:
    """`paths`, with each folder replaced by its images in order of name."""
    if not paths:
        raise InputError("no input was given")
    return [file for path in paths for file in (_images_in(path) if path.is_dir() else [path])]


def _images_in(folder: Path) -> list[Path]:
    suffixes = {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    images = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in suffixes)
    if not images:
        raise InputError(f"{folder}: the folder holds no images")
    return images


def _unreadable(path: Path, kind: str, error: Exception) -> InputError:
    return InputError(f"{path}: {getattr(error, 'strerror', None) or f'not a readable {kind}: {error}'}")


def _array(path: Path, shape: Shape) -> Tensor:
    try:
        with path.open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except Exception as error:  # a damaged header fails in Python's own parser, in many ways
        raise _unreadable(path, ".npy file", error) from error
    if array.dtype.kind != "f":
        raise InputError(f"{path}: the values must be floats, not {array.dtype}")
    if not 2 <= array.ndim <= 4 or image_shape(array.shape) != shape:
        wanted = ", ".join(map(str, shape if shape[2] > 1 else shape[:2]))
        raise InputError(f"{path}: the shape must be [images, {wanted}], not {list(array.shape)}")
    if not len(array):
        raise InputError(f"{path}: the array is empty")
    if not (np.abs(array) <= np.finfo(np.float32).max).all():
        raise InputError(f"{path}: the values must be finite float32 numbers, without NaN")
    return torch.from_numpy(array.astype(np.float32)).reshape(-1, *shape)


def _image(path: Path, shape: Shape) -> Tensor:
    """`[1, *shape]`, from 0 to 1."""
    channels, height, width = shape
    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
    except Exception as error:  # Pillow's decoders share no narrower class
        raise _unreadable(path, "image", error) from error
    if channels not in (1, 3):
        raise InputError(f"{path}: an image has 1 or 3 channels and the network takes {channels}; give a .npy file")
    if image.mode in ("I", "F"):
        raise InputError(f"{path}: 32-bit pixels have no fixed range; give 8 or 16 bits, or a .npy file")
    if image.mode.startswith("I;16"):  # Pillow would clip these to 8 bits, not scale them
        image, white = Image.fromarray(np.asarray(image, np.float32)), 65535
    else:
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image, white = image.convert("RGB").convert("RGB" if channels == 3 else "L"), 255
    pixels = np.array(ImageOps.fit(image, (width, height), Image.Resampling.BILINEAR), np.float32) / white
    return torch.from_numpy(pixels).view(height, width, -1).permute(2, 0, 1).expand(1, *shape)


def _normalized(image: Tensor, mean: Sequence[float], std: Sequence[float]) -> Tensor:
    channels = image.shape[1]
    if channels == 1:  # the defaults serve a grey network too
        mean = [fmean(mean)] if tuple(mean) == IMAGENET_MEAN else mean
        std = [fmean(std)] if tuple(std) == IMAGENET_STD else std
    if not {len(mean), len(std)} <= {1, channels}:
        raise InputError(f"mean and std must each have one value, or one for each of the network's {channels} channels")
    if not all(map(math.isfinite, (*mean, *std))) or min(std) <= 0:
        raise InputError("mean and std must be finite, and std positive")
    return (image - torch.tensor(mean).view(-1, 1, 1)) / torch.tensor(std).view(-1, 1, 1)
