"""The bench of a block that never stalls. It plans each cycle's inputs and outputs, and then plays them."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from cocotb.triggers import RisingEdge

from cee_tb.kit import clocking
from cee_tb.kit.beats import Field, difference, pack

T = TypeVar("T")
_LINGER = 3  # cycles that it keeps watching after the last one with a plan
_RESETS = 8


class Timetable:
    """Where a cycle has no plan for them, the inputs `strobes` and the outputs `flags` are zero, and the outputs `kept`
    are as they last were. Other inputs then carry noise, unless they are held, and other outputs are not looked at.
    """

    def __init__(
        self,
        dut: Any,
        strobes: Sequence[str] = ("s_valid",),
        flags: Sequence[str] = ("m_valid",),
        kept: Sequence[str] = (),
    ) -> None:
        self.dut, self.rng = dut, np.random.default_rng(random.getrandbits(64))
        self._flags, self._kept, self._resets = flags, kept, hasattr(dut, "rst")
        self._idle_inputs: dict[str, Field | None] = dict.fromkeys([*strobes, *["rst"] * self._resets], 0)
        self._idle_outputs: dict[str, Field] = dict.fromkeys(flags, 0)
        self._driven: dict[str, Field] = {}
        self._clear()

    def hold(self, **values: Field) -> None:
        """Set a pass's settings, which come two cycles before it starts."""
        self._holds[self.now].update(values)
        self.wait(2)

    def drive(self, later: int = 0, /, **values: Field) -> None:
        self._inputs[self.now + later].update(values)

    def expect(self, later: int, /, **values: Field) -> None:
        self._outputs[self.now + later].update(values)

    def wait(self, cycles: int = 1) -> None:
        self.now += cycles

    def each(self, items: Iterable[T], spacing: int = 1) -> Iterator[T]:
        """Gives each item its turn: the first half as closely as `spacing` allows, and the rest with gaps."""
        items = list(items)
        for n, item in enumerate(items):
            yield item
            self.wait(spacing + (random.choice([0, 0, 1, 1, 2, random.randrange(12)]) if 2 * n > len(items) else 0))

    async def start(self) -> None:
        self._put({})
        await clocking.start(self.dut)
        if not self._resets:
            await RisingEdge(self.dut.clk)

    async def play(self, interrupted: bool = False) -> None:
        """Carry out the plans. If `interrupted`, a reset cuts them short, with results on their way."""
        end = max(self.now, *self._inputs, *self._outputs) + _LINGER
        if interrupted:
            flagged = sorted(cycle for cycle, outputs in self._outputs.items() if outputs.keys() & self._flags)
            end = random.choice(flagged[: len(flagged) // 3 + 1] or range(1, end))
            self._inputs[end - 1] |= {"rst": 1, "s_valid": random.getrandbits(1)}
        for cycle in range(end):
            self._idle_inputs |= self._holds[cycle]
            self._put(self._inputs[cycle])
            await RisingEdge(self.dut.clk)
            self._check(cycle, self._outputs[cycle])
        if interrupted:
            self._idle_outputs = dict.fromkeys(self._flags, 0)
        self._clear()

    async def passes(self, plan: Callable[[T], None], modes: Sequence[T]) -> None:
        """Play a pass in each mode. Then reset the block amid some more, each of which must leave nothing behind."""
        for mode in modes:
            plan(mode)
            await self.play()
        for interrupted in [True] * _RESETS + [False] if self._resets else []:
            plan(random.choice(modes))
            await self.play(interrupted)

    def _clear(self) -> None:
        self.now = 0
        self._holds: dict[int, dict[str, Field]] = defaultdict(dict)
        self._inputs: dict[int, dict[str, Field]] = defaultdict(dict)
        self._outputs: dict[int, dict[str, Field]] = defaultdict(dict)

    def _put(self, planned: dict[str, Field]) -> None:
        self._idle_inputs = dict.fromkeys(planned) | self._idle_inputs
        for name, value in (self._idle_inputs | planned).items():
            if value is None or value != self._driven.get(name):
                signal = self.dut[name]
                self._driven[name] = value = random.getrandbits(len(signal)) if value is None else value
                signal.value = pack(value, len(signal))

    def _check(self, cycle: int, planned: dict[str, Field]) -> None:
        self._idle_outputs |= {name: planned[name] for name in self._kept if name in planned}
        for name, value in (self._idle_outputs | planned).items():
            bits = str(self.dut[name].value)
            wrong = f"got {bits}" if bits.strip("01") else difference(value, int(bits, 2), len(bits))
            assert wrong is None, f"{name} in cycle {cycle} of its pass, {wrong}"
