"""A build of the CNN engine."""

from dataclasses import dataclass

from cee_host import design
from cee_model.errors import InputError

SIZES = (2, 4, 8, 16, 32)
MAX_WINDOW = 32768  # products in one sum, which then cannot overflow


@dataclass(frozen=True)
class Engine:
    vec_size: int
    cu_num: int
    weight_depth: int
    input_depth: int
    pool_depth: int

    @classmethod
    def sized(cls, vec_size: int = 16, cu_num: int = 32) -> "Engine":
        """With buffers that take the same layers at most array sizes."""
        if vec_size not in SIZES or cu_num not in SIZES or vec_size > cu_num:
            raise InputError(f"a {vec_size}x{cu_num} array is not possible: use powers of two, 2 <= vec <= cu <= 32")
        return cls(vec_size, cu_num, MAX_WINDOW // vec_size, min(2**18 // cu_num, 2**15), 1024)

    @classmethod
    def of(cls, given: design.Parameters) -> "Engine":
        return cls(*(int(given[name.upper()]) for name in cls.__annotations__))

    @property
    def parameters(self) -> design.Parameters:
        return {name.upper(): value for name, value in vars(self).items()}

    @property
    def multipliers(self) -> int:
        return self.vec_size * self.cu_num

    @property
    def parts(self) -> int:
        """Vectors in a word."""
        return self.cu_num // self.vec_size

    def blocks(self, channels: int) -> int:
        """Words that a pixel takes."""
        return -(-channels // self.cu_num)
