"""The driver of the CNN engine."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from cee_host import registers
from cee_host.cnn.compiler import Program
from cee_host.cnn.engine import Engine
from cee_host.device import Device, DeviceError, Outcome, Transport
from cee_host.layout import WORD
from cee_model.errors import InputError


class CnnEngine(Device):
    def __init__(self, transport: Transport, rtl: Path | None = None) -> None:
        super().__init__(transport, registers.in_copy(registers.CNN, rtl))

    async def engine(self) -> Engine:
        """This build, as its registers say."""
        await self.require_idle()
        ports = await self.read("ports")
        depths = [await self.value(f"{name}_depth") for name in ("weight", "input", "operand")]
        return Engine(ports["vec_size"], ports["cu_num"], *depths)

    async def load(self, program: Program, address: int) -> None:
        """Put the program in memory. Its arena takes `program.words` words from `address`."""
        if (built := await self.engine()) != program.engine:
            raise InputError(f"the program is for {program.engine}, and this is {built}")
        self.program, self.address = program, address
        await self.transport.write_memory(address, program.image)

    async def begin(self, inputs: Sequence[Tensor]) -> None:
        """Start every layer on a batch, which is an int16 `[images, channels, height, width]` for each input."""
        program = self.program
        await self.require_idle()
        await self.transport.write_memory(self.address + program.input_start * WORD, program.input_bytes(inputs))
        arena = {"arena": self.address, "arena_words": program.words, "scratch": program.scratch}
        await self.start("RUN", **arena, descriptors=program.descriptors)

    async def run(self, inputs: Sequence[Tensor]) -> Outcome:
        await self.begin(inputs)
        outcome = await self.wait()
        if outcome.error != "NONE":
            raise DeviceError(f"the job ended with {outcome.error} in {await self.current_layer()}")
        return outcome

    async def current_layer(self) -> str:
        passes = self.program.passes
        index = min(await self.value("pass_index"), len(passes) - 1)
        return f"layer {self.program.network.layers[passes[index].layer].name}, pass {index}"

    async def output(self, tensor: str) -> Tensor:
        """One of the network's outputs. The memory of other tensors may have been used again."""
        buffer = self.program.tensors[tensor]
        data = await self.transport.read_memory(self.address + buffer.start * WORD, buffer.words * WORD)
        return buffer.unpack(data)[:, : buffer.shape[0]]
