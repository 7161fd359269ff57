"""Packs a pass's fields as `rtl/cnn/cnn_pkg.sv` lays them out."""

import re
from collections.abc import Mapping
from functools import cache

from cee_model.cnn.network import Window
from cee_model.errors import InputError
from cee_tb import design

Descriptor = Mapping[str, int]


@cache
def _package() -> str:
    return design.code(design.modules(design.RTL)["cnn_pkg"])


@cache
def widths() -> dict[str, int]:
    """Each field's bits, the top field first."""
    return {name: int(top or 0) + 1 for top, name in re.findall(r"logic (?:\[(\d+):0\])?\s*(\w+);", _package())}


def magic() -> int:
    return int(re.findall(r"MAGIC = 8'h(\w+)", _package())[0], 16)


def pack(fields: Descriptor) -> int:
    """A field that is not given is zero."""
    assert fields.keys() <= widths().keys()
    word = 0
    for name, width in widths().items():
        value = fields.get(name, 0)
        if not 0 <= value < 1 << width:
            raise InputError(f"its {name.replace('_', ' ')} is {value:,}, and the limit is {(1 << width) - 1:,}")
        word = word << width | value
    return word


def unpack(word: int) -> Descriptor:
    fields = {}
    for name, width in reversed(widths().items()):
        word, fields[name] = divmod(word, 1 << width)
    return fields


def pack_window(window: Window, bits: int = 8) -> int:
    word = 0
    for axis in (0, 1):
        for name in ("kernel", "stride", "dilation", "padding"):
            value = getattr(window, name)[axis]
            if value >> bits:
                raise InputError(f"its {name} is {value}, and the limit is {(1 << bits) - 1}")
            word = word << bits | value
    return word
