"""The side of a checked run that is inside the simulator. Python acts once a launch, and not once a cycle."""

import random
from abc import ABC, abstractmethod
from collections.abc import Coroutine, Iterable
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from cocotb.simtime import get_sim_time
from cocotb.triggers import SimTimeoutError
from numpy.typing import ArrayLike

from cee_tb.checked.job import Job, R, kept_file, send
from cee_tb.checked.report import Launch
from cee_tb.kit import clocking

J = TypeVar("J", bound=Job[Any])
PAGE = 4096  # bytes; no AXI burst crosses from one to the next


class StoppedError(Exception):
    """Data stopped, or there was too much of it: nothing after that can be lined up."""


class Checker(ABC, Generic[J, R]):
    def __init__(self, dut: Any, job: J) -> None:
        self.dut, self.job, self.random = dut, job, random.Random(job.seed)
        self.report: R = job.new_report()
        dut.seed.value = job.seed % 2**32
        self.set_stall(job.stall)

    @abstractmethod
    async def check(self) -> None:
        """Run all of the input, and fill in the report."""

    def set_stall(self, chance: float) -> None:
        self.dut.stall_chance.value = int(chance * 2**32)  # as hdl/stall_dice.sv takes it

    def launching(self, items: Iterable[int], *addresses: int) -> None:
        self.report.launch.end_ns = now = round(get_sim_time("ns"))
        self.report.launch = Launch(time_ns=now, items=list(items), addresses=addresses)
        send(self.report, Path())  # a broken bus rule ends the simulator at once

    async def ends_within(self, cycles: float, work: Coroutine[Any, Any, object]) -> bool:
        try:
            await clocking.within(cycles, work)
        except SimTimeoutError:
            return False
        return True

    def keep(self, name: str, values: ArrayLike) -> None:
        with kept_file(name, Path()).open("ab") as file:
            np.asarray(values, np.int16).tofile(file)
