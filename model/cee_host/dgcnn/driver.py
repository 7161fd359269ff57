"""The driver of the DGCNN accelerator."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cee_host import design, layout, registers
from cee_host.device import Device, Outcome, Transport
from cee_model.config import Config
from cee_model.errors import InputError
from cee_model.integer import IntegerModel


@dataclass(frozen=True)
class Results:
    logits: NDArray[np.int16]  # [tokens, classes]
    argmax: NDArray[np.int16]  # [tokens]
    outcome: Outcome


class Accelerator(Device):
    def __init__(self, transport: Transport, rtl: Path | None = None) -> None:
        super().__init__(transport, registers.in_copy(registers.DGCNN, rtl))
        self._network: Config | None = None

    async def network(self) -> Config:
        """What this build runs, as its registers say."""
        await self.require_idle()
        if self._network is None:
            dilations = []
            for layer in range(await self.value("layers")):
                await self.write("layer_select", layer)
                dilations.append(await self.value("dilation"))
            formats = await self.read("formats")
            shape = {**await self.read("shape"), **formats, "gate": design.GATES[formats["gate"]]}
            self._network = Config.model_validate({**shape, "dilations": dilations})
        return self._network

    async def load(self, model: IntegerModel, address: int) -> Outcome:
        """Put the weights at `address` and load them. That memory is free again afterwards."""
        built = await self.network()
        if wrong := [
            f"{name} is {value} in the model and {getattr(built, name)} in the build"
            for name, value in model.config
            if value != getattr(built, name)
        ]:
            raise InputError("the model does not fit this build: " + "; ".join(wrong))
        await self.transport.write_memory(address, layout.weight_image(model))
        await self.start("LOAD", weights=address)
        return (await self.wait()).check()

    async def run(self, tokens: ArrayLike, input_address: int, output_address: int) -> Results:
        """Classify int16 `[tokens, length]`. The results take `layout.result_bytes` a token."""
        config, values = await self.network(), np.asarray(tokens)
        if values.dtype != np.int16 or values.shape[1:] != (config.length,):
            raise InputError(f"tokens must be int16 [n, {config.length}], not {values.dtype} {list(values.shape)}")
        await self.transport.write_memory(input_address, layout.token_bytes(values))
        return await self.classify(len(values), input_address, output_address)

    async def classify(self, count: int, input_address: int, output_address: int) -> Results:
        """The same, for tokens that are already in memory."""
        config = self._network or await self.network()
        await self.start("RUN", input=input_address, output=output_address, tokens=count)
        outcome = (await self.wait()).check()
        data = await self.transport.read_memory(output_address, count * layout.result_bytes(config))
        rows = np.frombuffer(data, "<i2").reshape(count, -1)
        return Results(rows[:, : config.classes], rows[:, config.classes], outcome)
