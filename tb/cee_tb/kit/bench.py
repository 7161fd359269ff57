"""What every block's bench starts from: clock, reset, seeded randomness, streams and a scoreboard."""

import random
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import RisingEdge
from cocotb_bus.scoreboard import Scoreboard

from cee_tb.kit import clocking
from cee_tb.kit.beats import Beat, difference
from cee_tb.kit.streams import Port, Source, StreamMonitor, pauses

_LINGER = 40  # cycles that a bench keeps watching after the last expected beat


def scenario(cycles: int = 100_000) -> Callable[[Any], Any]:
    """`cocotb.test` with a time-out."""
    return cocotb.test(timeout_time=cycles * clocking.PERIOD_NS, timeout_unit="ns")


class BeatScoreboard(Scoreboard):  # type: ignore[misc]
    """Compares beats field by field, and names the lane that is wrong. Keys that name no signal are context."""

    def watch(self, monitor: StreamMonitor) -> list[Beat]:
        expected: list[Beat] = []

        def compare(actual: dict[str, int]) -> None:
            where = f"beat {monitor.stats.received_transactions - 1} of {monitor.name}"
            assert expected, f"{where}* was not expected: {actual}"
            beat = expected.pop(0)
            for name, signal in monitor.port.fields.items():
                wrong = difference(beat[name], actual[name], len(signal))
                assert wrong is None, f"{where}{name}, {wrong}\nin {beat}"

        self.add_interface(monitor, expected, compare_fn=compare)
        return expected


class Bench:
    def __init__(self, dut: Any) -> None:
        self.dut = dut
        self.rng = np.random.default_rng(random.getrandbits(64))
        self.scoreboard = BeatScoreboard(dut)
        self.back_pressure = 0.0  # the chance that a sink refuses in a cycle
        self._resets = [getattr(dut, name) for name in ("rst", "flush") if hasattr(dut, name)]
        self._sources: list[Source] = []

    def source(self, prefix: str, *fields: str) -> Source:
        self._sources.append(Source(Port(self.dut, prefix, fields)))
        return self._sources[-1]

    def monitor(self, prefix: str, *fields: str) -> list[Beat]:
        """Watch a stream. Returns the list to which the beats that it must carry are added."""
        return self.scoreboard.watch(StreamMonitor(Port(self.dut, prefix, fields), self._resets))

    def sink(self, prefix: str, *fields: str) -> list[Beat]:
        """`monitor`, and drive the stream's ready."""
        cocotb.start_soon(self._refuse(Port(self.dut, prefix, ())))
        return self.monitor(prefix, *fields)

    async def start(self) -> None:
        await clocking.start(self.dut)

    async def until(self, signal: Any) -> None:
        await RisingEdge(self.dut.clk)
        while not signal.value:
            await RisingEdge(self.dut.clk)

    async def interrupt(self, traffic: Coroutine[Any, Any, None], after: int) -> None:
        """Start some traffic and reset the block in the middle of it. Nothing more may come out."""
        task = cocotb.start_soon(traffic)
        await clocking.cycles(self.dut, after)
        task.cancel()
        await clocking.reset(self.dut)
        for source in self._sources:
            source.rest()
        for expected in self.scoreboard.expected.values():
            expected.clear()

    async def finish(self, patience: int = 5000) -> None:
        """Wait for every expected beat, then see that nothing else comes."""
        waiting = self.scoreboard.expected
        for _ in range(patience):
            if not any(waiting.values()):
                break
            await RisingEdge(self.dut.clk)
        for monitor, expected in waiting.items():
            got = monitor.stats.received_transactions
            assert not expected, f"time-out: {monitor.name}* stopped after {got} beats, {len(expected)} short"
        await clocking.cycles(self.dut, _LINGER)

    async def _refuse(self, port: Port) -> None:
        chance, pause, waiting = None, iter([False]), False
        while True:
            if chance != self.back_pressure:
                chance, pause = self.back_pressure, pauses(self.back_pressure)
            port.ready.value = not (next(pause) or waiting)
            await RisingEdge(self.dut.clk)
            # AXI lets a sink wait for valid, so a source that waits for ready must hang here.
            if "axi" in port.prefix and port.valid.value == 1:
                waiting = not waiting and random.random() < self.back_pressure / 4


async def stream_scenarios(
    bench: Bench,
    traffic: Callable[[float], Coroutine[Any, Any, None]],
    idles: Iterable[float] = (0, 0.3, 0.7),
) -> None:
    """What every streaming block must survive. `traffic(idle)` sends a batch and notes what it expects."""
    await bench.start()
    for idle in idles:
        await traffic(idle)
        await bench.finish()
    for after in (*range(1, 9), *bench.rng.integers(9, 60, 4).tolist()):
        await bench.interrupt(traffic(bench.rng.choice([0, 0.3])), after)
        await clocking.cycles(bench.dut, int(bench.rng.choice([1, 12])))
    await traffic(0.3)
    await bench.finish()
