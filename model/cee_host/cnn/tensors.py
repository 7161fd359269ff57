"""How a tensor lies in memory: [image][row][block of CU_NUM channels][column], a 64-byte word each."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from cee_host.cnn.engine import Engine
from cee_host.layout import WORD
from cee_model.cnn.network import Shape

_LANES = WORD // 2


@dataclass(frozen=True)
class TensorBuffer:
    start: int  # in words from the arena's base
    shape: Shape
    images: int
    engine: Engine

    @property
    def row_words(self) -> int:
        return self.engine.blocks(self.shape[0]) * self.shape[2]

    @property
    def words(self) -> int:
        return self.images * self.shape[1] * self.row_words

    def block_start(self, block: int) -> int:
        return self.start + block * self.shape[2]

    def pack(self, x: Tensor) -> bytes:
        cu = self.engine.cu_num
        blocks = pad(x, (0, 0, 0, 0, 0, -x.shape[1] % cu)).unflatten(1, (-1, cu)).permute(0, 3, 1, 4, 2)
        return pad(blocks, (0, _LANES - cu)).numpy().astype("<i2").tobytes()

    def unpack(self, data: bytes) -> Tensor:
        """With the channels that fill the last block, which must be zero."""
        _, height, width = self.shape
        words = torch.tensor(np.frombuffer(data, "<i2")).view(self.images, height, -1, width, _LANES)
        return words[..., : self.engine.cu_num].permute(0, 2, 4, 1, 3).flatten(1, 2)
