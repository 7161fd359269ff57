"""Turns a quantized network into passes, and lays out the arena: descriptors, parameters, input, scratch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from cee_model.cnn import integer
from cee_model.cnn.network import LRN_SEGMENTS, Conv, Layer, Lrn, Network, Pool, Window
from cee_model.errors import InputError
from cee_tb.cnn import descriptor, packing
from cee_tb.cnn.engine import Engine
from cee_tb.cnn.tensors import Placed
from cee_tb.layout import WORD, whole_words

MAX_ARENA_WORDS = 1 << 26
MAX_BATCH = 65535


def check_batch(images: int) -> None:
    if not 1 <= images <= MAX_BATCH:
        raise InputError(f"the batch must be from 1 to {MAX_BATCH:,}, not {images}")


@dataclass(frozen=True)
class Pass:
    """One tile of a layer's output channels."""

    layer: int
    tile: int
    vectors: range  # of the input's channels, VEC_SIZE at a time
    parameter_words: int
    fields: descriptor.Descriptor


class Program:
    def __init__(self, network: Network, engine: Engine, images: int) -> None:
        """Refuses a network that passes a limit, naming the layer. The weights are not touched yet."""
        self.engine, self.images = engine, images
        self.network, self._packing = packing.pack_kernel_rows(network, engine)
        tiles = [
            (index, tile, self._vectors(layer, tile))
            for index, layer in enumerate(self.network.layers)
            for tile in range(engine.blocks(layer.shape[0]))
        ]
        sizes = [self._parameter_words(self.network.layers[index], vectors) for index, _, vectors in tiles]
        self.tensors, free = [], len(tiles) + sum(sizes)
        for shape in self.network.shapes:
            self.tensors.append(Placed(free, shape, images, engine))
            free += self.tensors[-1].words
        self.words, self.scratch = free, self.tensors[1].start
        if self.words > MAX_ARENA_WORDS:
            raise InputError(f"the network and {images} images need {self.words * WORD:,} bytes; the limit is 4 GiB")

        self.passes, parameters = [], len(tiles)
        for (index, tile, vectors), size in zip(tiles, sizes, strict=True):
            try:
                fields = {**self._fields(index, tile, vectors), "parameters": parameters}
                descriptor.pack(fields)
            except InputError as error:
                raise InputError(f"layer {self.network.layers[index].name}: {error}") from None
            self.passes.append(Pass(index, tile, vectors, size, fields))
            parameters += size

    @cached_property
    def image(self) -> bytes:
        """The start of the arena: the descriptors and the parameters."""
        descriptors = [descriptor.pack(each.fields).to_bytes(WORD, "little") for each in self.passes]
        return b"".join(descriptors + [self._parameters(each) for each in self.passes])

    def input_bytes(self, images: Tensor) -> bytes:
        return self.tensors[0].pack(packing.packed_input(images, self._packing))

    def _vectors(self, layer: Layer, tile: int) -> range:
        vec, cu, channels = self.engine.vec_size, self.engine.cu_num, layer.shape[0]
        first, last = tile * cu, min(tile * cu + cu, channels) - 1
        if isinstance(layer.core, Lrn):
            first, last = max(first - 1, 0), min(last + 1, channels - 1)
        else:
            inputs, outputs = layer.core.weight.shape[1], channels // layer.core.groups
            first, last = first // outputs * inputs, (last // outputs + 1) * inputs - 1
        return range(first // vec, last // vec + 1)

    def _parameter_words(self, layer: Layer, vectors: range) -> int:
        if isinstance(layer.core, Lrn):
            return LRN_SEGMENTS
        entries = layer.core.weight[0, 0].numel() * len(vectors)
        return self.engine.cu_num + entries * whole_words(self.engine.multipliers) // WORD

    def _fields(self, index: int, tile: int, vectors: range) -> dict[str, int]:
        engine, layer = self.engine, self.network.layers[index]
        source, target, core = self.tensors[layer.source], self.tensors[index + 1], layer.core
        _, height, width = source.shape
        window = core.window if isinstance(core, Conv) else Window((height, width))
        pool = layer.pool or Pool(Window(window.size), "max")
        block, first_part = divmod(vectors.start, engine.parts)
        row_words = (vectors[-1] // engine.parts - block + 1) * width
        if (cycles := window.kernel[0] * window.kernel[1] * len(vectors)) > engine.weight_depth:
            limit = engine.weight_depth * engine.vec_size
            raise InputError(f"one output sums {cycles * engine.vec_size:,} products, and the limit is {limit:,}")
        fields = {
            "magic": descriptor.magic(),
            "relu": layer.relu,
            "average": pool.kind == "average",
            "reciprocal": integer.reciprocal(pool),
            "input_start": source.block_start(block),
            "input_stride": source.row_words,
            "output_start": target.block_start(tile),
            "output_stride": target.row_words,
            "images": self.images,
            "first_part": first_part,
            "parts": len(vectors),
            "height": height,
            "width": width,
            **_scan("conv", window, height, row_words, engine.input_depth),
            **_scan("pool", pool.window, window.size[0], window.size[1], engine.pool_depth),
        }
        if isinstance(core, Lrn):
            fields |= {"lrn": 1, "lrn_reach": core.reach, "lrn_below": block < tile}
        if operand := layer.operand:
            placed = self.tensors[operand.tensor]
            fields |= {operand.use: 1, "operand_shift": operand.shift}
            fields |= {"operand_start": placed.block_start(tile), "operand_stride": placed.row_words}
        return fields

    def _parameters(self, each: Pass) -> bytes:
        core = self.network.layers[each.layer].core
        if isinstance(core, Lrn):
            return _words((core.base.long() | core.drop.long() << 24).numpy().astype("<i8")[:, None])
        vec, cu = self.engine.vec_size, self.engine.cu_num
        inputs, outputs = core.weight.shape[1], len(core.weight) // core.groups
        channels = torch.zeros(cu, 2, dtype=torch.int32)
        weights = torch.zeros(cu, len(each.vectors) * vec, *core.window.kernel, dtype=torch.int8)
        for lane, channel in enumerate(range(len(core.weight))[each.tile * cu :][:cu]):
            channels[lane, 0], channels[lane, 1] = core.bias[channel], core.scale[channel]
            first = channel // outputs * inputs - each.vectors.start * vec
            weights[lane, first : first + inputs] = core.weight[channel]
        entries = weights.unflatten(1, (-1, vec)).permute(3, 4, 1, 0, 2).reshape(-1, cu * vec)
        return _words(channels.numpy().astype("<i4")) + _words(entries.numpy())


def _scan(stage: str, window: Window, height: int, row_words: int, depth: int) -> dict[str, int]:
    if (needed := min(descriptor.span(window), height) * row_words) > depth:
        what = "convolution" if stage == "conv" else "pooling"
        raise InputError(f"the rows under its {what} window take {needed:,} words, and the line buffer has {depth:,}")
    return {
        f"{stage}_height": window.size[0],
        f"{stage}_width": window.size[1],
        f"{stage}_rows": depth // row_words,
        f"{stage}_window": descriptor.pack_window(window),
    }


def _words(rows: np.ndarray) -> bytes:
    """Each row starts a new word."""
    data = np.ascontiguousarray(rows).view(np.uint8)
    return np.pad(data, ((0, 0), (0, -data.shape[1] % WORD))).tobytes()
