"""Packs descriptors as the RTL's `cnn_pkg` lays them out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import xor
from pathlib import Path

from cee_host import design
from cee_host.cnn.engine import own_package
from cee_host.layout import WORD
from cee_model.errors import InputError

# A name stands for the package's constant FIELD_NAME. The items of a list share the field's bits, the first lowest.
Fields = Mapping[str, int | str | Sequence[int]]
_STRUCTS = ("header_t", "load_t", "setup_t", "run_t")


def jumps(counts: Sequence[int], strides: Sequence[int]) -> list[int]:
    """What a value gains when each loop advances, and all those inside it go back to their start."""
    found, covered = [], 0
    for count, stride in zip(counts, strides, strict=True):
        found.append(stride - covered)
        covered += (count - 1) * stride
    return found


@dataclass(frozen=True)
class Layout:
    package: design.Package

    @classmethod
    def of(cls, rtl: Path = design.RTL) -> "Layout":
        package = own_package() if rtl == design.RTL else design.package("cnn_pkg", rtl)
        if "MAGIC" not in package.constants or not package.structs.keys() >= {*_STRUCTS}:
            raise InputError(f"cnn_pkg in {rtl} must declare MAGIC and the structs {', '.join(_STRUCTS)}")
        return cls(package)

    def descriptor(self, opcode: str, after: int, fields: Fields) -> bytes:
        """`opcode` is "load", "setup" or "run"."""
        header = self.pack("header_t", {"after": after, "opcode": opcode})
        word = self.pack(f"{opcode}_t", fields) << sum(self.package.structs["header_t"].values()) | header
        if word >> 8 * WORD:
            raise InputError(f"cnn_pkg's {opcode}_t does not fit a {WORD}-byte word beside its header")
        return self.sealed(word.to_bytes(WORD, "little"))

    def sealed(self, word: bytes) -> bytes:
        """With the right check byte."""
        return bytes([reduce(xor, word[1:], self.package.constants["MAGIC"])]) + word[1:]

    def pack(self, struct: str, fields: Fields) -> int:
        """A field that is not given is zero. Values wrap, as the engine's addresses do."""
        widths, word = self.package.structs[struct], 0
        if missing := sorted(fields.keys() - widths.keys()):
            raise InputError(f"the compiler needs the field {missing[0]}, which cnn_pkg's {struct} does not have")
        for name, width in widths.items():
            value = fields.get(name, 0)
            if isinstance(value, str):
                value = self.package.constants[f"{name}_{value}".upper()]
            items = [value] if isinstance(value, int) else value
            bits = width // len(items)
            for item in reversed(items):
                word = word << bits | item % (1 << bits)
        return word

    def unpack(self, struct: str, word: int) -> dict[str, int]:
        fields = {}
        for name, width in reversed(self.package.structs[struct].items()):
            word, fields[name] = divmod(word, 1 << width)
        return fields
