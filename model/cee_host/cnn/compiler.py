"""Turns a quantized network into passes, and lays out the arena: descriptors, parameters, input, scratch."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from torch import Tensor

from cee_host import design
from cee_host.cnn import descriptor, packing, parameters
from cee_host.cnn.engine import Engine
from cee_host.cnn.tensors import TensorBuffer
from cee_host.layout import WORD
from cee_model.cnn import integer
from cee_model.cnn.network import Conv, Layer, Lrn, Network, Pool, Window
from cee_model.errors import InputError

MAX_ARENA_WORDS = 1 << 26
MAX_BATCH = 65535


def check_batch(images: int) -> None:
    if not 1 <= images <= MAX_BATCH:
        raise InputError(f"the batch must be from 1 to {MAX_BATCH:,}, not {images}")


@dataclass(frozen=True)
class Scan:
    """A window's run over one of the two line buffers."""

    window: Window
    height: int  # of its input
    row_words: int
    depth: int  # of the buffer, in words

    @property
    def rows(self) -> int:
        """That the buffer holds."""
        return self.depth // self.row_words

    def fields(self, stage: str) -> dict[str, int]:
        if (needed := min(self.window.span(0), self.height) * self.row_words) > self.depth:
            what = "convolution" if stage == "conv" else "pooling"
            raise InputError(
                f"the rows under its {what} window take {needed:,} words, and the line buffer has {self.depth:,}"
            )
        return {
            f"{stage}_height": self.window.size[0],
            f"{stage}_width": self.window.size[1],
            f"{stage}_rows": self.rows,
            f"{stage}_window": descriptor.pack_window(self.window),
        }


@dataclass(frozen=True)
class Pass:
    """One tile of a layer's output channels."""

    layer: int
    tile: int
    vectors: range  # of the input's channels, VEC_SIZE at a time
    parameter_words: int
    conv: Scan
    pool: Scan
    fields: descriptor.Descriptor


class Program:
    def __init__(self, network: Network, engine: Engine, images: int, rtl: Path = design.RTL) -> None:
        """Refuses a network that passes a limit, naming the layer. The weights are not touched yet."""
        self.engine, self.images, self.layout = engine, images, descriptor.Layout.of(rtl)
        self.network, self._packing = packing.pack_kernel_rows(network, engine)
        tiles = [
            (index, tile, self._vectors(layer, tile))
            for index, layer in enumerate(self.network.layers)
            for tile in range(engine.blocks(layer.shape[0]))
        ]
        sizes = [parameters.words(self.network.layers[index].core, vectors, engine) for index, _, vectors in tiles]
        self.tensors, free = [], len(tiles) + sum(sizes)
        for shape in self.network.shapes:
            self.tensors.append(TensorBuffer(free, shape, images, engine))
            free += self.tensors[-1].words
        self.words, self.scratch = free, self.tensors[1].start
        if self.words > MAX_ARENA_WORDS:
            raise InputError(f"the network and {images} images need {self.words * WORD:,} bytes; the limit is 4 GiB")

        self.passes, start = [], len(tiles)
        for (index, tile, vectors), size in zip(tiles, sizes, strict=True):
            try:
                self.passes.append(self._pass(index, tile, vectors, range(start, start + size)))
            except InputError as error:
                raise InputError(f"layer {self.network.layers[index].name}: {error}") from None
            start += size

    @cached_property
    def image(self) -> bytes:
        """The start of the arena: the descriptors and the parameters."""
        descriptors = [self.layout.pack(each.fields).to_bytes(WORD, "little") for each in self.passes]
        cores = [layer.core for layer in self.network.layers]
        tiles = [parameters.pack(cores[each.layer], each.tile, each.vectors, self.engine) for each in self.passes]
        return b"".join(descriptors + tiles)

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

    def _pass(self, index: int, tile: int, vectors: range, parameter_words: range) -> Pass:
        engine, layer = self.engine, self.network.layers[index]
        source, target, core = self.tensors[layer.source], self.tensors[index + 1], layer.core
        _, height, width = source.shape
        window = core.window if isinstance(core, Conv) else Window((height, width))
        pool = layer.pool or Pool(Window(window.size), "max")
        block, first_part = divmod(vectors.start, engine.parts)
        conv_scan = Scan(window, height, (vectors[-1] // engine.parts - block + 1) * width, engine.input_depth)
        pool_scan = Scan(pool.window, *window.size, engine.pool_depth)
        if (cycles := window.taps * len(vectors)) > engine.weight_depth:
            limit = engine.weight_depth * engine.vec_size
            raise InputError(f"one output sums {cycles * engine.vec_size:,} products, and the limit is {limit:,}")
        fields = {
            "magic": self.layout.magic,
            "relu": layer.relu,
            "average": pool.kind == "average",
            "reciprocal": integer.reciprocal(pool),
            "parameters": parameter_words.start,
            "input_start": source.block_start(block),
            "input_stride": source.row_words,
            "output_start": target.block_start(tile),
            "output_stride": target.row_words,
            "images": self.images,
            "first_part": first_part,
            "parts": len(vectors),
            "height": height,
            "width": width,
            **conv_scan.fields("conv"),
            **pool_scan.fields("pool"),
        }
        if isinstance(core, Lrn):
            fields |= {"lrn": 1, "lrn_reach": core.reach, "lrn_below": block < tile}
        if operand := layer.operand:
            buffer = self.tensors[operand.tensor]
            fields |= {operand.use: 1, "operand_shift": operand.shift}
            fields |= {"operand_start": buffer.block_start(tile), "operand_stride": buffer.row_words}
        self.layout.pack(fields)  # refuses a field that does not fit
        return Pass(index, tile, vectors, len(parameter_words), conv_scan, pool_scan, fields)
