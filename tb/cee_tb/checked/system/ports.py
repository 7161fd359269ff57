"""Each device's `Transport` in `hdl/system_harness.sv`."""

from cee_tb.kit.axi.transports import HdlMemoryTransport


class DevicePort:
    """An access to a register gives its device the turn."""

    def __init__(self, shared: HdlMemoryTransport, accelerator: bool) -> None:
        self._shared, self._accelerator = shared, accelerator

    async def read_register(self, offset: int) -> int:
        return await self.take_turn().read_register(offset)

    async def write_register(self, offset: int, value: int) -> None:
        await self.take_turn().write_register(offset, value)

    async def wait_for_interrupt(self) -> None:
        await self.take_turn().wait_for_interrupt()

    async def read_memory(self, address: int, size: int) -> bytes:
        return await self._shared.read_memory(address, size)

    async def write_memory(self, address: int, data: bytes) -> None:
        await self._shared.write_memory(address, data)

    def take_turn(self) -> HdlMemoryTransport:
        self._shared.dut.accelerator_turn.value = self._accelerator
        return self._shared
