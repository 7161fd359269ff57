"""How tensors lie in memory: a beat for each block of channels, image, row and column, in that order."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from cee_host.cnn.engine import Engine
from cee_host.layout import WORD
from cee_model.cnn.graph import Pair, Shape
from cee_model.cnn.network import Network


class View(NamedTuple):
    """The address of a first beat, and the words from a beat to the next along each axis."""

    start: int
    block: int
    image: int
    row: int
    column: int

    def at(self, block: int = 0, image: int = 0, row: int = 0, column: int = 0) -> "View":
        start = self.start + block * self.block + image * self.image + row * self.row + column * self.column
        return View(start, self.block, self.image, self.row, self.column)

    def every(self, rows: int, columns: int) -> "View":
        return self._replace(row=self.row * rows, column=self.column * columns)


@dataclass(frozen=True)
class TensorBuffer:
    start: int  # in words
    shape: Shape
    images: int
    engine: Engine
    token_major: bool = False  # the blocks of a pixel follow one another

    @property
    def words(self) -> int:
        return self.engine.blocks(self.shape[0]) * self.images * math.prod(self.shape[1:]) * self.engine.beat_words

    def view(self, plane: Pair | None = None) -> View:
        """`plane` reads its pixels with another height and width."""
        (height, width), beat = plane or self.shape[1:], self.engine.beat_words
        column = beat * self.engine.blocks(self.shape[0]) if self.token_major else beat
        block = beat if self.token_major else self.images * height * width * beat
        return View(self.start, block, height * width * column, width * column, column)

    def pack(self, x: Tensor) -> bytes:
        cu = self.engine.cu_num
        beats = pad(x, (0, 0, 0, 0, 0, -x.shape[1] % cu)).unflatten(1, (-1, cu)).permute(self._order)
        return pad(beats, (0, -cu % (WORD // 2))).numpy().astype("<i2").tobytes()

    def unpack(self, data: bytes) -> Tensor:
        """With the channels that fill the last block, which must be zero."""
        sizes = (self.images, self.engine.blocks(self.shape[0]), -1, *self.shape[1:])
        beats = torch.tensor(np.frombuffer(data, "<i2")).view([sizes[axis] for axis in self._order])
        return beats[..., : self.engine.cu_num].permute(np.argsort(self._order).tolist()).flatten(1, 2)

    @property
    def _order(self) -> tuple[int, ...]:
        """From image, block, lane, row and column to the memory's order."""
        return (0, 3, 4, 1, 2) if self.token_major else (1, 0, 3, 4, 2)


def allocate(network: Network, engine: Engine, images: int, token_major: bool) -> dict[str, TensorBuffer]:
    """From word 0: the constants, the inputs, and the layers. Each takes the first gap that nothing needs any more."""
    buffers: dict[str, TensorBuffer] = {}
    scratch, outputs = 0, {port.tensor for port in network.outputs}
    for name in (*network.constants, *(port.tensor for port in network.inputs)):
        buffers[name] = TensorBuffer(scratch, network.shapes[name], 1 if name in network.constants else images, engine)
        scratch += buffers[name].words

    last_use = {name: index for index, layer in enumerate(network.layers) for name in layer.reads}
    live: list[str] = []
    for index, layer in enumerate(network.layers):
        live = [name for name in live if name in outputs or last_use.get(name, 0) >= index]
        start, words = scratch, TensorBuffer(0, layer.shape, images, engine).words
        for other in sorted((buffers[name] for name in live), key=lambda each: each.start):
            if start + words > other.start:
                start = other.start + other.words
        buffers[layer.name] = TensorBuffer(start, layer.shape, images, engine, token_major and layer.name in outputs)
        live.append(layer.name)
    return buffers
