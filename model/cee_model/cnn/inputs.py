"""A network's inputs, from images, folders of images and NumPy files, read a few at a time."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from cee_model.cnn.graph import Graph, Port, Shape, Softmax
from cee_model.cnn.network import Network
from cee_model.errors import InputError

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
SAMPLE = 32  # images that stand for all, where only a typical size is needed
_CHUNK_VALUES = 1 << 19  # in all of a network's tensors together


class Inputs:
    """Slices into one float32 tensor for each of a network's inputs, in the engine's layout, and reads only the slice.

    With several inputs, each path is written `NAME=PATH`. Images are normalized by `mean` and `std`; arrays are taken
    as they are.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        ports: Sequence[Port],
        mean: Sequence[float] = IMAGENET_MEAN,
        std: Sequence[float] = IMAGENET_STD,
    ) -> None:
        by_port = _by_port(paths, ports)
        self.paths = [path for own in by_port for path in own]  # without the names
        self._feeds = [_Feed(own, port, mean, std) for own, port in zip(by_port, ports, strict=True)]
        if len(set(map(len, self._feeds))) > 1:
            counts = ", ".join(f"{port.name} has {len(feed):,}" for port, feed in zip(ports, self._feeds, strict=True))
            raise InputError(f"each of the network's inputs needs the same number of images, but {counts}")

    def __len__(self) -> int:
        return len(self._feeds[0])

    def __getitem__(self, images: slice) -> list[Tensor]:
        return [feed[images] for feed in self._feeds]

    def name(self, image: int) -> str:
        return ", ".join(feed.name(image) for feed in self._feeds)


Data = Inputs | Sequence[Tensor]  # one tensor for each of the network's inputs, in the engine's layout


def count(data: Data) -> int:
    return len(data if isinstance(data, Inputs) else data[0])


def chunks(data: Data, network: Graph[Any]) -> Iterator[tuple[slice, list[Tensor]]]:
    """The images and their places, few enough at a time for the network's tensors to take little memory."""
    masked = any(isinstance(layer.core, Softmax) and layer.core.lengths for layer in network.layers)  # a fixed batch
    step = count(data) if masked else max(1, _CHUNK_VALUES // sum(map(math.prod, network.shapes.values())))
    for start in range(0, count(data), step):
        place = slice(start, start + step)
        parts = zip(_sliced(data, place), network.inputs, strict=True)
        yield place, [x.float().reshape(-1, *port.shape) for x, port in parts]


def sample(data: Data, among: Tensor) -> list[Tensor]:
    """Some of the images with these numbers, evenly spread."""
    images = [_sliced(data, slice(index, index + 1)) for index in among[:: math.ceil(len(among) / SAMPLE)].tolist()]
    return [torch.cat(parts) for parts in zip(*images, strict=True)]


def save_encoded(data: Data, network: Network, path: Path) -> None:
    """Writes an int16 .npy file with a row for each image: its inputs as the engine takes them, one after another."""
    with path.open("wb") as file:
        shape = count(data), sum(math.prod(port.shape) for port in network.inputs)
        np.lib.format.write_array_header_1_0(file, {"descr": "<i2", "fortran_order": False, "shape": shape})
        for _, inputs in chunks(data, network):
            parts = zip(network.inputs, inputs, strict=True)
            rows = torch.cat([network.encode(port.tensor, x).value.flatten(1) for port, x in parts], 1)
            file.write(rows.numpy().astype("<i2").tobytes())


def _sliced(data: Data, images: slice) -> list[Tensor]:
    return data[images] if isinstance(data, Inputs) else [x[images] for x in data]


class _Feed:
    """The files of one input."""

    def __init__(self, paths: Sequence[Path], port: Port, mean: Sequence[float], std: Sequence[float]) -> None:
        self._files, self._port, self._mean, self._std = _files(paths), port, mean, std
        counts = (len(_mapped(path, port.dims)) if _is_array(path) else 1 for path in self._files)
        self._starts = [0, *accumulate(counts)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, images: slice) -> Tensor:
        wanted, parts = range(len(self))[images], []
        while wanted:
            path, row = self._place(wanted[0])
            part = _rows(path, self._port.dims, row, len(wanted)) if _is_array(path) else self._picture(path)
            parts.append(self._port.to_engine(part))
            wanted = wanted[len(part) :]
        return torch.cat(parts)

    def name(self, image: int) -> str:
        path, row = self._place(image)
        return f"{path}[{row}]" if _is_array(path) else str(path)

    def _place(self, image: int) -> tuple[Path, int]:
        file = bisect_right(self._starts, image) - 1
        return self._files[file], image - self._starts[file]

    def _picture(self, path: Path) -> Tensor:
        """In the user's layout, whose channels come first or last."""
        dims = self._port.dims
        if len(dims) > 3:
            raise InputError(f"{path}: an image has 3 axes and the network takes {len(dims)}; give a .npy file")
        a, b, c = (*dims, 1, 1, 1)[:3]
        last = len(dims) == 3 and c in (1, 3) and (a not in (1, 3) or dims != self._port.shape == (c, a, b))
        image = _normalized(_image(path, (c, a, b) if last else (a, b, c)), self._mean, self._std)
        return image.movedim(1, -1) if last else image


def _by_port(paths: Sequence[Path], ports: Sequence[Port]) -> list[list[Path]]:
    if len(ports) == 1:
        return [list(paths)]
    names = [port.name for port in ports]
    rule = f"the network has the inputs {', '.join(names)}; give each as NAME=PATH"
    found: dict[str, list[Path]] = {name: [] for name in names}
    for path in paths:
        # A Path has tidied any slashes in the name, so the names are tidied likewise.
        name = max((name for name in names if str(path).startswith(str(Path(f"{name}=")))), key=len, default=None)
        if name is None:
            raise InputError(f"{path}: {rule}")
        found[name].append(Path(str(path).removeprefix(str(Path(f"{name}=")))))
    if missing := [name for name in names if not found[name]]:
        raise InputError(f"nothing was given for {', '.join(missing)}: {rule}")
    return list(found.values())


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


def _mapped(path: Path, dims: tuple[int, ...]) -> np.ndarray:
    """Checks the file's header and its length, and reads no value."""
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, "r")
    except Exception as error:  # a damaged header fails in Python's own parser, in many ways
        raise _unreadable(path, ".npy file", error) from error
    if array.dtype.kind != "f":
        raise InputError(f"{path}: the values must be floats, not {array.dtype}")
    if not array.ndim or _trimmed(array.shape[1:]) != _trimmed(dims):
        wanted = ", ".join(map(str, dims))
        raise InputError(f"{path}: the shape must be [images, {wanted}], not {list(array.shape)}")
    if not len(array):
        raise InputError(f"{path}: the array is empty")
    return array


def _trimmed(dims: tuple[int, ...]) -> tuple[int, ...]:
    return _trimmed(dims[:-1]) if dims[-1:] == (1,) else dims


def _rows(path: Path, dims: tuple[int, ...], start: int, most: int) -> Tensor:
    rows = _mapped(path, dims)[start : start + most]  # mapped anew each time, so that its pages do not pile up
    finite = (np.abs(rows) <= np.finfo(np.float32).max).reshape(len(rows), -1).all(1)
    if not finite.all():
        first = start + finite.argmin()
        raise InputError(f"{path}: the values must be finite float32 numbers, and input {first}'s are not")
    return torch.from_numpy(np.array(rows, np.float32, order="C"))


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
