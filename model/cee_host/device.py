"""Jobs on an engine with the common control block."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cee_host import registers


class Transport(Protocol):
    """All that the driver needs of a board or a simulator. Memory addresses are those that the engine sees."""

    async def read_register(self, offset: int) -> int: ...

    async def write_register(self, offset: int, value: int) -> None: ...

    async def read_memory(self, address: int, size: int) -> bytes: ...

    async def write_memory(self, address: int, data: bytes) -> None: ...

    async def wait_for_interrupt(self) -> None:
        """Return when `irq` is high. Returning early is harmless, so a short sleep will do."""


class DeviceError(Exception):
    """The engine is not in a state to take the job, or the job failed."""


@dataclass(frozen=True)
class Outcome:
    """How the latest job went."""

    error: str  # a name from the register map; NONE is success
    weights_loaded: bool
    saturated: bool
    refused: bool
    cycles: int
    read_stalls: int
    write_stalls: int

    def check(self) -> "Outcome":
        if self.error != "NONE":
            raise DeviceError(f"the job ended with {self.error}")
        return self


class Device:
    def __init__(self, transport: Transport, register_map: Path) -> None:
        self.transport = transport
        self.registers = registers.registers(register_map)

    async def read(self, name: str) -> dict[str, int]:
        register = self.registers[name]
        return registers.fields(register, await self.transport.read_register(register.absolute_address))

    async def value(self, name: str) -> int:
        return (await self.read(name))["value"]

    async def write(self, name: str, value: int) -> None:
        await self.transport.write_register(self.registers[name].absolute_address, value)

    async def command(self, name: str) -> None:
        await self.write("command", registers.codes(self.registers["command"])[name])

    async def require_idle(self) -> None:
        (identity,) = self.registers["identity"].fields()
        if (found := await self.value("identity")) != identity.get_property("reset"):
            raise DeviceError(f"another device answers here: its identity is {found:#010x}")
        if (await self.read("status"))["busy"]:
            raise DeviceError("a job is still running")

    async def start(self, command: str, **arguments: int) -> None:
        """An argument is a register, or a pair of them named `_low` and `_high`."""
        for name, value in arguments.items():
            parts = [name] if name in self.registers else [f"{name}_low", f"{name}_high"]
            if not 0 <= value < 1 << 32 * len(parts):
                raise DeviceError(f"{name} = {value} does not fit its register")
            for index, part in enumerate(parts):
                await self.write(part, value >> 32 * index & 0xFFFFFFFF)
        await self.write("irq_pending", 1)
        await self.write("irq_enable", 1)
        await self.command(command)

    async def wait(self) -> Outcome:
        while (status := await self.read("status"))["busy"]:
            await self.transport.wait_for_interrupt()
        await self.write("irq_pending", 1)
        return Outcome(
            error=registers.names(self.registers["status"])[status["error"]],
            weights_loaded=bool(status["weights_loaded"]),
            saturated=bool(status["saturated"]),
            refused=bool(status["refused"]),
            cycles=await self.value("cycles"),
            read_stalls=await self.value("read_stalls"),
            write_stalls=await self.value("write_stalls"),
        )

    async def abort(self) -> Outcome:
        await self.command("ABORT")
        return await self.wait()
