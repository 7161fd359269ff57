"""The driver of the CNN engine."""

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
        depths = [await self.value(f"{name}_depth") for name in ("weight", "input", "pool")]
        return Engine(ports["vec_size"], ports["cu_num"], *depths)

    async def load(self, program: Program, address: int) -> None:
        """Put the program in memory. Its arena takes `program.words` words from `address`."""
        if (built := await self.engine()) != program.engine:
            raise InputError(f"the program is for {program.engine}, and this is {built}")
        self.program, self.address = program, address
        await self.transport.write_memory(address, program.image)

    async def begin(self, images: Tensor) -> None:
        """Start every layer on a batch of int16 images."""
        program = self.program
        await self.require_idle()
        await self.transport.write_memory(self.address + program.tensors[0].start * WORD, program.input_bytes(images))
        arena = {"arena": self.address, "arena_words": program.words, "scratch": program.scratch}
        await self.start("RUN", **arena, passes=len(program.passes))

    async def run(self, images: Tensor) -> Outcome:
        await self.begin(images)
        outcome = await self.wait()
        if outcome.error != "NONE":
            raise DeviceError(f"the job ended with {outcome.error} in {await self.current_layer()}")
        return outcome

    async def current_layer(self) -> str:
        each = self.program.passes[await self.value("pass_index")]
        return f"layer {self.program.network.layers[each.layer].name}, tile {each.tile}"

    async def tensor(self, index: int) -> Tensor:
        """Tensor n + 1 is layer n's output. Its channels are filled to a whole block with zeros."""
        buffer = self.program.tensors[index]
        return buffer.unpack(await self.transport.read_memory(self.address + buffer.start * WORD, buffer.words * WORD))
