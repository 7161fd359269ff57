"""A build of the CNN engine."""

from dataclasses import dataclass
from functools import cache

from cee_host import design
from cee_host.layout import WORD
from cee_model.errors import InputError

SIZES = [(vec, cu) for vec in (2, 4, 8, 16, 32, 64) for cu in (2, 4, 8, 16, 32, 64, 128) if vec <= cu]
MAX_WINDOW = 32768  # products in one sum, which then cannot overflow
MAX_DEPTH = 32768


@cache
def own_package() -> design.Package:
    return design.package("cnn_pkg")


def constant(name: str) -> int:
    return own_package().constants[name]


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


@dataclass(frozen=True)
class Engine:
    """A *beat* is `cu_num` channels of one pixel, a *vector* is `vec_size`, and an *entry* is one cycle's weights."""

    vec_size: int
    cu_num: int
    weight_depth: int  # entries
    input_depth: int  # beats
    operand_depth: int

    @classmethod
    def sized(cls, vec_size: int = 16, cu_num: int = 32) -> "Engine":
        """With buffers that take the same layers at most array sizes."""
        if (vec_size, cu_num) not in SIZES:
            rule = "use powers of two, with 2 <= vec <= 64 and vec <= cu <= 128"
            raise InputError(f"a {vec_size}x{cu_num} array is not possible: {rule}")
        inputs = min(2**18 // min(cu_num, 32), MAX_DEPTH)
        return cls(vec_size, cu_num, MAX_WINDOW // vec_size, inputs, inputs // 4)

    @classmethod
    def of(cls, given: design.Parameters) -> "Engine":
        return cls(*(int(given[name.upper()]) for name in cls.__annotations__))

    @property
    def parameters(self) -> design.Parameters:
        return {name.upper(): value for name, value in vars(self).items()}

    @property
    def macs_per_cycle(self) -> int:
        return self.vec_size * self.cu_num

    @property
    def dsps(self) -> int:
        """The array's with its extra row, four in each lane of the finisher, and the row unit's two."""
        return (self.cu_num + 1) * self.vec_size // 2 + 4 * self.vec_size + 2

    @property
    def ram_bytes(self) -> int:
        """Of the buffers, the tables, the queues and the FIFOs, before any is rounded up to whole block RAMs."""
        line, beats = constant("LINE_BITS"), self.input_depth + self.operand_depth + constant("RESULT_DEPTH")
        bits = self.weight_depth * self.macs_per_cycle * 8 + beats * self.cu_num * 16
        bits += constant("CHANNEL_SLOTS") * self.cu_num * (line + constant("SCALING_BITS"))
        bits += (self.vec_size + 1) * constant("TABLE_SLOTS") * constant("SEGMENTS") * line
        words = 2 * constant("QUEUE_DEPTH") + constant("READ_DEPTH") + constant("WRITE_DEPTH")
        return bits // 8 + words * WORD + constant("ROWS") * 5 + constant("TICKETS") * 7

    @property
    def parts(self) -> int:
        """Vectors in a beat."""
        return self.cu_num // self.vec_size

    @property
    def taps(self) -> int:
        """Neighbouring columns that a depthwise window takes in one cycle."""
        return min(self.vec_size // 2, 4)

    @property
    def beat_words(self) -> int:
        return ceil_div(2 * self.cu_num, WORD)

    @property
    def entry_words(self) -> int:
        return ceil_div(self.macs_per_cycle, WORD)

    @property
    def slot_words(self) -> int:
        """Of one tile's constants."""
        return self.cu_num // min(self.vec_size, 4)

    def blocks(self, channels: int) -> int:
        """Beats that a pixel takes."""
        return ceil_div(channels, self.cu_num)
