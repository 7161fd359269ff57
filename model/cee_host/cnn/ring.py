"""An on-chip buffer, which the compiler fills round and round."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple


class Claim(NamedTuple):
    start: int
    fresh: bool  # it has yet to be loaded
    fences: list[tuple[int, int]]  # from this offset on, it lies over what that many passes still need

    def free_after(self, end: int) -> int:
        """The passes that must be done before it is written up to this offset."""
        return max((passes for offset, passes in self.fences if offset < end), default=0)


@dataclass
class _Resident:
    position: int  # which does not wrap
    needed_for: int  # passes


class Ring:
    def __init__(self, depth: int) -> None:
        self.depth, self.position = depth, 0
        self.residents: dict[Hashable, _Resident] = {}  # the oldest first

    def claim(self, content: Hashable, size: int, passes: int) -> Claim:
        """Room that is kept until so many passes are done. What is still there is not loaded again."""
        assert size <= self.depth
        if resident := self.residents.get(content):
            resident.needed_for = passes
            return Claim(resident.position % self.depth, False, [])
        start, fences = self.position, []
        while self.residents:
            oldest = next(iter(self.residents))
            if (offset := self.residents[oldest].position + self.depth - start) >= size:
                break
            fences.append((offset, self.residents.pop(oldest).needed_for))
        self.residents[content], self.position = _Resident(start, passes), start + size
        return Claim(start % self.depth, True, fences)
