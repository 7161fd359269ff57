"""Reads what `hdl/cnn_probe.svh` notes. Scratch memory is used again, so each layer is rebuilt from its own writes."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import Tensor

from cee_host.cnn.compiler import Program
from cee_host.layout import WORD
from cee_tb.checked.checker import StoppedError

_PASSES, _JOURNAL = Path("passes.txt"), Path("journal.bin")
_WRITE = np.dtype([("word", "<u4"), ("data", np.uint8, WORD)])


class Written(NamedTuple):
    """By one layer."""

    cycles: int
    read_bytes: int
    written_bytes: int
    values: Tensor  # with the channels that fill the last block


def passes_done(folder: Path) -> int:
    return (folder / _PASSES).read_bytes().count(b"\n") if (folder / _PASSES).exists() else 0


class Probe:
    """For the simulator's own folder."""

    def __init__(self) -> None:
        self._position = 0

    def new_passes(self) -> list[list[int]]:
        """Of each pass that has ended since the last call: its cycles, words read, words written and end in ns."""
        with _PASSES.open() as file:
            file.seek(self._position)
            lines, self._position = file.read().splitlines(), file.tell()
        return [[*map(int, line.split())] for line in lines]

    def forget_writes(self) -> None:
        """Call it before each launch."""
        _JOURNAL.write_bytes(b"")

    def layers(self, program: Program, arena: int) -> Iterator[Written]:
        """Of the launch that has just ended."""
        if len(passes := self.new_passes()) != len(program.passes):
            raise StoppedError(f"the engine ran {len(passes)} passes where {len(program.passes)} were due")
        totals = np.zeros((len(program.network.layers), 4), np.int64)
        np.add.at(totals, [each.layer for each in program.passes], passes)
        with _JOURNAL.open("rb") as journal:
            for layer, (cycles, reads, writes, _) in zip(program.network.layers, totals.tolist(), strict=True):
                buffer, written = program.tensors[layer.name], np.fromfile(journal, _WRITE, writes)
                places = written["word"].astype(np.int64) - arena // WORD - buffer.start
                if len(stray := written["word"][(places < 0) | (places >= buffer.words)]):
                    raise StoppedError(f"layer {layer.name} wrote to {int(stray[0]) * WORD:#x}, outside its tensor")
                words = np.full((buffer.words, WORD), 0x55, np.uint8)  # a missing write is then plainly wrong
                words[places] = written["data"]
                yield Written(cycles, reads * WORD, writes * WORD, buffer.unpack(words.tobytes()))
