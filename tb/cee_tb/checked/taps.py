"""Taps on the streams between a design's stages, and the first of them that carried a wrong value."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

Radix = Literal["signed", "dec", "hex"]
Expected = Callable[[int], ArrayLike]  # from a beat's number to its lanes, the lowest first


@dataclass(frozen=True)
class Tap:
    """A signal, and what some of its beats should be. Beats count from 0 at the start of the launch."""

    stage: str  # in words
    block: str  # the module that is at fault if this is the first wrong tap
    signal: str  # its path from the harness
    valid: str  # signals beside it, with spaces between, that are all high on a beat
    beats: range
    expected: Expected
    radix: Radix = "signed"
    width: int | None = None  # of a lane; by default they fill the signal
    when: str = "1"  # in Verilog: a further condition for a beat,
    delay: str = "0"  # the cycles from `valid` to the value,
    step: str = "1"  # and the beats that one value stands for

    @property
    def scope(self) -> str:
        return self.signal.rpartition(".")[0]

    @property
    def valids(self) -> list[str]:
        return [f"{self.scope}.{name}" for name in self.valid.split()]

    def bits(self, lane: int, size: int) -> tuple[int, int]:
        """The highest and lowest of a lane, or of the last one, in a signal of `size` bits."""
        width = self.width or size // np.size(self.expected(0))
        low = min(lane, size // width - 1) * width
        return low + width - 1, low


def repeating(values: ArrayLike, beats: int = 1) -> Expected:
    """One token's or image's values, in so many beats, wherever it comes in its launch."""
    rows = list(np.asarray(values).reshape(beats, -1))
    return lambda beat: rows[beat % beats]


@dataclass(frozen=True)
class Watch:
    taps: Sequence[Tap]  # in the order of the data's flow
    since_ns: int
    lane: int  # of the mismatch
    lead: int = 0  # cycles that one stage spends on one value

    @property
    def scopes(self) -> list[str]:
        """The instances that hold the taps. Icarus cannot record a generate block, but only its signals."""
        parts = ([tap.signal, *tap.valids] if tap.scope.endswith("]") else [tap.scope] for tap in self.taps)
        scopes = sorted({scope for part in parts for scope in part})
        return [scope for scope in scopes if not any(scope.startswith(f"{other}.") for other in scopes)]


class Sample(NamedTuple):
    tap: int
    beat: int
    time_ns: int
    bits: str  # the top one first


class Cause(BaseModel):
    stage: str
    block: str
    signal: str
    bits: tuple[int, int]  # the lane's highest and lowest
    time_ns: int
    expected: int
    actual: int | None  # None for X
    radix: Radix = Field(exclude=True)

    def __str__(self) -> str:
        form = "#x" if self.radix == "hex" else "d"
        actual = "X" if self.actual is None else f"{self.actual:{form}}"
        return (
            f"The first wrong stage is {self.stage} (module {self.block}).\n"
            f"At {self.time_ns} ns it gives {actual} in place of {self.expected:{form}}, "
            f"on bits {self.bits[0]} to {self.bits[1]} of\n{self.signal}"
        )


@dataclass(frozen=True)
class Finding:
    cause: Cause
    watch: Watch
    harness: str
    tap: int  # the wrong one
    sizes: dict[int, int]  # the bits of each tap that was sampled


def first_wrong(watch: Watch, harness: str, samples: Iterable[Sample]) -> Finding | None:
    """The earliest stage with a wrong beat: all that it was given was right."""
    first, cause, sizes = len(watch.taps), None, {}
    for sample in samples:
        sizes[sample.tap] = len(sample.bits)
        if sample.tap < first and (wrong := _wrong_lane(watch, harness, sample)):
            first, cause = sample.tap, wrong
    return None if cause is None else Finding(cause, watch, harness, first, sizes)


def write_taps(engine: str, words: int, address: Callable[[int], int], given: Tap) -> list[Tap]:
    """The last stage of both engines. `address` places each of the `words`, and `given` taps what goes in."""
    stage, writer = "the memory write path", f"{engine}.u_axi_writer"
    data = replace(given, stage=stage, block="axi_writer", signal=f"{writer}.m_axi_wdata")
    return [
        given,
        replace(data, valid="m_axi_wvalid m_axi_wready"),
        address_tap(stage, "axi_writer", f"{writer}.m_axi_aw", range(words), address),
    ]


def address_tap(stage: str, block: str, channel: str, words: range, address: Callable[[int], int]) -> Tap:
    """Each burst must start at the address of its first word, however long the bursts are."""
    name = channel.rpartition(".")[2]
    valid, step = f"{name}valid {name}ready", f"{channel}len + 1"
    return Tap(f"the address of {stage}", block, f"{channel}addr", valid, words, address, "hex", step=step)


def _wrong_lane(watch: Watch, harness: str, sample: Sample) -> Cause | None:
    """Of several wrong lanes, the nearest to the mismatch."""
    tap, size = watch.taps[sample.tap], len(sample.bits)
    lanes = np.ravel(tap.expected(sample.beat)).tolist()
    width = tap.bits(0, size)[0] + 1
    for lane in sorted(range(len(lanes)), key=lambda lane: abs(lane - watch.lane)):
        high, low = (lane + 1) * width - 1, lane * width
        bits = sample.bits[size - 1 - high : size - low]
        actual = int(bits, 2) if bits.isdigit() else None
        if actual is not None and tap.radix == "signed":
            actual -= int(bits[0]) << len(bits)
        if actual != lanes[lane]:
            return Cause(
                stage=tap.stage,
                block=tap.block,
                signal=f"{harness}.{tap.signal}",
                bits=(high, low),
                time_ns=sample.time_ns,
                expected=lanes[lane],
                actual=actual,
                radix=tap.radix,
            )
    return None
