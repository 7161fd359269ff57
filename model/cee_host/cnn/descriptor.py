"""Packs a pass's fields as the RTL's `cnn_pkg` lays them out."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cee_host import design
from cee_model.cnn.network import Window
from cee_model.errors import InputError

Descriptor = Mapping[str, int]
_WORD_BITS = 512


@dataclass(frozen=True)
class Layout:
    widths: dict[str, int]  # each field's bits, the top field first
    magic: int

    @classmethod
    def of(cls, rtl: Path = design.RTL) -> "Layout":
        constants, structs = design.package("cnn_pkg", rtl)
        if "MAGIC" not in constants or "pass_t" not in structs or sum(structs["pass_t"].values()) > _WORD_BITS:
            raise InputError(f"cnn_pkg in {rtl} must declare MAGIC, and a struct pass_t of at most {_WORD_BITS} bits")
        return cls(structs["pass_t"], constants["MAGIC"])

    def pack(self, fields: Descriptor) -> int:
        """A field that is not given is zero."""
        if missing := sorted(fields.keys() - self.widths.keys()):
            raise InputError(f"it needs the field {missing[0]}, which cnn_pkg's pass_t does not have")
        word = 0
        for name, width in self.widths.items():
            value = fields.get(name, 0)
            if not 0 <= value < 1 << width:
                raise InputError(f"its {name.replace('_', ' ')} is {value:,}, and the limit is {(1 << width) - 1:,}")
            word = word << width | value
        return word

    def unpack(self, word: int) -> Descriptor:
        fields = {}
        for name, width in reversed(self.widths.items()):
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
