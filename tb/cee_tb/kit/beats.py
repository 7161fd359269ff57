"""A beat is one cycle's values on a group of signals. A list is a signal's lanes, lowest first."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

Field = int | Sequence[int]
Beat = Mapping[str, Field]


def beats(**columns: Any) -> list[Beat]:
    """One beat for each row of these equally long tensors, arrays or lists."""
    rows = (column.tolist() if hasattr(column, "tolist") else column for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*rows, strict=True)]


def pack(field: Field, width: int) -> int:
    lanes = [field] if isinstance(field, int) else field
    bits = width // len(lanes)
    return sum((lane & (1 << bits) - 1) << bits * i for i, lane in enumerate(lanes))


def difference(expected: Field, actual: int, width: int) -> str | None:
    """Names the first lane in which a signal's value is not the expected one."""
    wrong = pack(expected, width) ^ actual
    if not wrong:
        return None
    if isinstance(expected, int):
        return f"expected {expected:#x}, got {actual:#x}"
    bits = width // len(expected)
    lane = ((wrong & -wrong).bit_length() - 1) // bits
    value = actual >> lane * bits & (1 << bits) - 1
    return f"lane {lane}: expected {expected[lane]}, got {as_signed(value, bits)} ({value:#x})"


def as_signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


def drive(signal: Any, field: Field) -> None:
    signal.value = pack(field, len(signal))


def token_beats(lanes: int, **tokens: Tensor) -> list[Beat]:
    """Cut `[tokens, length]` tensors into beats, and mark each token's `last` one."""
    count, length = next(iter(tokens.values())).shape
    last = ([False] * (length // lanes - 1) + [True]) * count
    return beats(last=last, **{name: values.reshape(-1, lanes) for name, values in tokens.items()})


def adding(plain: Sequence[Beat], **columns: Any) -> list[Beat]:
    return [{**beat, **more} for beat, more in zip(plain, beats(**columns), strict=True)]
