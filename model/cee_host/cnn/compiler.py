"""Turns a quantized network into a program. Its arena has the descriptors, the parameters, and then the tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from torch import Tensor

from cee_host import design
from cee_host.cnn.commands import PARAMETER_TARGETS, Load, Pass
from cee_host.cnn.descriptor import Layout
from cee_host.cnn.engine import Engine
from cee_host.cnn.lowering import Lowering
from cee_host.cnn.parameters import Parameters
from cee_host.cnn.schedule import Schedule
from cee_host.cnn.tensors import allocate
from cee_host.cnn.unfolding import unfold, unfolded
from cee_host.layout import WORD
from cee_model.cnn.network import Network
from cee_model.errors import InputError

MAX_ARENA_WORDS = 1 << 26
MAX_BATCH = 65535
PAGE_WORDS = 64  # the parameters and the tensors each start a page, so that their bursts are long


def check_batch(images: int) -> None:
    if not 1 <= images <= MAX_BATCH:
        raise InputError(f"the batch must be from 1 to {MAX_BATCH:,}, not {images}")


class Program:
    def __init__(
        self,
        network: Network,
        engine: Engine,
        images: int,
        rtl: Path = design.RTL,
        token_major: bool = False,
        sketch: bool = False,
    ) -> None:
        """Refuses a network that passes a limit, naming each layer. The weights are not touched yet.

        With `token_major`, each output has all the channels of one pixel together. A `sketch` leaves out passes that
        are like others: it cannot run, but its cycles can be predicted far sooner.
        """
        self.engine, self.images, self.layout = engine, images, Layout.of(rtl)
        self.sketch = sketch
        self.network, self._unfoldings = unfolded(network, engine)
        tensors = allocate(self.network, engine, images, token_major)
        tensor_words = self._checked(max(each.start + each.words for each in tensors.values()))

        self._parameters = Parameters(engine, self.layout)
        schedule, refusals = Schedule(engine, tensor_words, sketch), []
        for index, layer in enumerate(self.network.layers):
            try:
                schedule.add(index, list(Lowering(layer, tensors, self._parameters).sweeps()))
            except InputError as error:
                refusals.append(f"layer {layer.name}: {error}")
        if refusals:
            raise InputError("\n".join(refusals))

        self.commands, self.descriptors = schedule.commands, schedule.loads + 2 * schedule.passes
        self.passes = [each for each in self.commands if isinstance(each, Pass)]
        self.parameter_start = _whole_pages(self.descriptors)
        self.tensor_start = self.parameter_start + _whole_pages(self._parameters.words)
        self.tensors = {name: replace(each, start=self.tensor_start + each.start) for name, each in tensors.items()}
        self.words = self._checked(self.tensor_start + tensor_words)
        self.scratch = self.tensors[network.layers[0].name].start

    @cached_property
    def image(self) -> bytes:
        """The start of the arena, up to the inputs."""
        assert not self.sketch
        constants = [self.tensors[name].pack(values) for name, values in self.network.constants.items()]
        gap = bytes((self.tensor_start - self.parameter_start - self._parameters.words) * WORD)
        descriptors = b"".join(self._descriptors()).ljust(self.parameter_start * WORD, b"\0")
        return b"".join([descriptors, *self._parameters.image(), gap, *constants])

    @property
    def input_start(self) -> int:
        return self.tensors[self.network.inputs[0].tensor].start

    def laid_out(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """The inputs as `self.network` takes them."""
        windows = [self._unfoldings.get(port.tensor) for port in self.network.inputs]
        return [unfold(x, window) if window else x for x, window in zip(inputs, windows, strict=True)]

    def input_bytes(self, inputs: Sequence[Tensor]) -> bytes:
        """For `input_start`, from an int16 `[images, channels, height, width]` for each input."""
        ports = self.network.inputs
        return b"".join(self.tensors[port.tensor].pack(x) for port, x in zip(ports, self.laid_out(inputs), strict=True))

    def _descriptors(self) -> Iterator[bytes]:
        for each in self.commands:
            if isinstance(each, Load):
                origin = self.parameter_start if each.target in PARAMETER_TARGETS else self.tensor_start
                yield self.layout.descriptor("load", each.after, each.fields(origin))
            else:
                yield self.layout.descriptor("setup", 0, each.setup(self.tensor_start))
                yield self.layout.descriptor("run", each.after, each.run())

    def _checked(self, words: int) -> int:
        if words > MAX_ARENA_WORDS:
            raise InputError(f"the network and {self.images} images need {words * WORD:,} bytes; the limit is 4 GiB")
        return words


def _whole_pages(words: int) -> int:
    return words + -words % PAGE_WORDS
