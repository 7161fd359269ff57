"""A network's inputs, from images, folders of images and NumPy files, read a few at a time."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from cee_model.cnn.network import Network, Shape, image_shape
from cee_model.errors import InputError

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
_CHUNK_VALUES = 1 << 19  # in all of a network's tensors together


class Inputs:
    """Slices like a float32 tensor `[images, *shape]`, and reads only the slice from its files.

    Images are normalized by `mean` and `std`; arrays are taken as they are.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        shape: Shape,
        mean: Sequence[float] = IMAGENET_MEAN,
        std: Sequence[float] = IMAGENET_STD,
    ) -> None:
        self._files, self._shape, self._mean, self._std = _files(paths), shape, mean, std
        counts = (len(_mapped(path, shape)) if _is_array(path) else 1 for path in self._files)
        self._starts = [0, *accumulate(counts)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, images: slice) -> Tensor:
        wanted, parts = range(len(self))[images], []
        while wanted:
            path, row = self._place(wanted[0])
            if _is_array(path):
                parts.append(_rows(path, self._shape, row, len(wanted)))
            else:
                parts.append(_normalized(_image(path, self._shape), self._mean, self._std))
            wanted = wanted[len(parts[-1]) :]
        return torch.cat(parts)

    def name(self, image: int) -> str:
        path, row = self._place(image)
        return f"{path}[{row}]" if _is_array(path) else str(path)

    def _place(self, image: int) -> tuple[Path, int]:
        file = bisect_right(self._starts, image) - 1
        return self._files[file], image - self._starts[file]


def load_inputs(
    paths: Sequence[Path], shape: Shape, mean: Sequence[float] = IMAGENET_MEAN, std: Sequence[float] = IMAGENET_STD
) -> Tensor:
    """All the inputs at once."""
    return Inputs(paths, shape, mean, std)[:]


def chunks(inputs: Inputs | Tensor, shapes: Sequence[Shape]) -> Iterator[tuple[slice, Tensor]]:
    """The inputs and their places, few enough at a time for tensors of these `shapes` to take little memory."""
    step = max(1, _CHUNK_VALUES // sum(map(math.prod, shapes)))
    for start in range(0, len(inputs), step):
        place = slice(start, start + step)
        yield place, inputs[place].float().reshape(-1, *shapes[0])


def save_encoded(inputs: Inputs | Tensor, network: Network, path: Path) -> None:
    """Writes the inputs as the engine takes them, to an int16 .npy file."""
    with path.open("wb") as file:
        header = {"descr": "<i2", "fortran_order": False, "shape": (len(inputs), *network.shape)}
        np.lib.format.write_array_header_1_0(file, header)
        for _, images in chunks(inputs, [network.shape]):
            file.write(network.encode(images).value.numpy().astype("<i2").tobytes())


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


def _is_array(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def _mapped(path: Path, shape: Shape) -> np.ndarray:
    """Checks the file's header and its length, and reads no value."""
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, "r")
    except Exception as error:  # a damaged header fails in Python's own parser, in many ways
        raise _unreadable(path, ".npy file", error) from error
    if array.dtype.kind != "f":
        raise InputError(f"{path}: the values must be floats, not {array.dtype}")
    if not 2 <= array.ndim <= 4 or image_shape(array.shape) != shape:
        wanted = ", ".join(map(str, shape if shape[2] > 1 else shape[:2]))
        raise InputError(f"{path}: the shape must be [images, {wanted}], not {list(array.shape)}")
    if not len(array):
        raise InputError(f"{path}: the array is empty")
    return array


def _rows(path: Path, shape: Shape, start: int, most: int) -> Tensor:
    rows = _mapped(path, shape)[start : start + most]  # mapped anew each time, so that its pages do not pile up
    finite = (np.abs(rows) <= np.finfo(np.float32).max).reshape(len(rows), -1).all(1)
    if not finite.all():
        first = start + finite.argmin()
        raise InputError(f"{path}: the values must be finite float32 numbers, and input {first}'s are not")
    return torch.from_numpy(np.array(rows, np.float32, order="C")).view(-1, *shape)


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
