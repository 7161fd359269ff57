"""A driver and a monitor for the RTL's valid and valid/ready streams."""

import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from cocotb.triggers import RisingEdge
from cocotb_bus.monitors import Monitor

from cee_tb.kit.beats import Beat, drive


def pauses(chance: float) -> Iterator[bool]:
    """Pause or not, cycle by cycle: single cycles, and now and then a long run. cocotb seeds it."""
    while True:
        if random.random() < chance / 50:
            yield from [True] * random.randint(2, 40)
        yield random.random() < chance


class Port:
    """The signals `<prefix>valid`, `<prefix>ready` if there is one, and `<prefix><field>`."""

    def __init__(self, dut: Any, prefix: str, fields: Sequence[str]) -> None:
        self.dut, self.prefix = dut, prefix
        self.valid = getattr(dut, f"{prefix}valid")
        self.ready: Any = getattr(dut, f"{prefix}ready", None)
        self.fields = {name: getattr(dut, prefix + name) for name in fields}

    def is_ready(self) -> bool:
        return self.ready is None or bool(self.ready.value)


class Source:
    def __init__(self, port: Port) -> None:
        self.port = port
        self.rest()

    def rest(self) -> None:
        """Drop valid and put noise on the other signals, which the block must ignore."""
        self.port.valid.value = 0
        for signal in self.port.fields.values():
            signal.value = random.getrandbits(len(signal))

    def offer(self, beat: Beat) -> None:
        self.port.valid.value = 1
        for name, signal in self.port.fields.items():
            drive(signal, beat[name])

    async def send(self, beats: Iterable[Beat], idle: float = 0) -> None:
        edge, pause = RisingEdge(self.port.dut.clk), pauses(idle)
        for beat in beats:
            while next(pause):
                self.rest()
                await edge
            self.offer(beat)
            await edge
            while not self.port.is_ready():
                await edge
        self.rest()


class StreamMonitor(Monitor):  # type: ignore[misc]
    """Reports each beat that is taken. Fails on an X, and on a beat that changes while it is stalled."""

    def __init__(self, port: Port, resets: Sequence[Any]) -> None:
        self.port, self.resets, self.name = port, resets, port.prefix
        super().__init__()

    async def _monitor_recv(self) -> None:
        edge, stalled = RisingEdge(self.port.dut.clk), None
        while True:
            await edge
            if any(reset.value for reset in self.resets):
                stalled = None
                continue
            beat = self._sample() if self._read(self.port.valid) else None
            assert stalled is None or beat == stalled, f"{self.name}* changed during a stall"
            stalled = None if self.port.is_ready() else beat
            if beat is not None and stalled is None:
                self._recv(beat)

    def _sample(self) -> dict[str, int]:
        return {name: self._read(signal) for name, signal in self.port.fields.items()}

    def _read(self, signal: Any) -> int:
        bits = str(signal.value)
        assert not bits.strip("01"), f"{signal._name} is {bits}"
        return int(bits, 2)
