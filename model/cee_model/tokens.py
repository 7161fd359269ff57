"""A user's `.npy` of `[tokens, length]`, checked and read in chunks so that memory stays flat."""

from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import torch
from numpy.lib.format import open_memmap
from numpy.typing import NDArray
from torch import Tensor

from cee_model import arithmetic
from cee_model.config import Config
from cee_model.errors import InputError

CHUNK_VALUES = 1 << 20


@dataclass(frozen=True)
class TokenFile:
    array: NDArray[Any]
    data_frac: int
    saturated: int  # floats that did not fit the data format

    def __len__(self) -> int:
        return len(self.array)

    def read(self, start: int, stop: int) -> Tensor:
        """int16 `[stop - start, length]`, or fewer tokens at the end of the file."""
        rows = self.array[start:stop]
        if rows.dtype.kind == "f":
            return arithmetic.quantize(_doubles(rows), self.data_frac).value.short()
        return torch.from_numpy(np.array(rows, np.int16, order="C"))


def load_tokens(path: Path, config: Config) -> TokenFile:
    array = _open(path)
    is_float = array.dtype.kind == "f"
    if not is_float and array.dtype.name != "int16":
        raise InputError(f"{path}: the dtype is {array.dtype.name}; it must be int16 or a float")
    if array.size == 0:
        raise InputError(f"{path}: the array is empty (shape {list(array.shape)})")
    if array.shape[1:] != (config.length,):
        raise InputError(f"{path}: the shape is {list(array.shape)}; it must be [tokens, {config.length}]")
    return TokenFile(array, config.data_frac, _check_floats(path, array, config) if is_float else 0)


def _open(path: Path) -> NDArray[Any]:
    try:
        array: NDArray[Any] = open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, TokenError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path}: not a whole .npy array as numpy.save writes it ({cause})") from error
    return array


def _check_floats(path: Path, array: NDArray[Any], config: Config) -> int:
    """Refuse NaN and infinity, and count the values that saturate."""
    saturated, step = 0, CHUNK_VALUES // config.length
    for start in range(0, len(array), step):
        values = _doubles(array[start : start + step])
        if not values.isfinite().all():
            token, index = (~values.isfinite()).nonzero()[0].tolist()
            what = "NaN" if values[token, index].isnan() else "infinity"
            raise InputError(f"{path}: {what} at token {start + token}, index {index}")
        saturated += int(arithmetic.quantize(values, config.data_frac).saturated.sum())
    return saturated


def _doubles(rows: NDArray[Any]) -> Tensor:
    return torch.from_numpy(np.array(rows, np.float64, order="C"))
