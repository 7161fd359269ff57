"""The cocotb test of a checked run."""

from pathlib import Path
from typing import Any

import cocotb

from cee_host.device import DeviceError
from cee_model.errors import InputError
from cee_tb.checked.checker import StoppedError
from cee_tb.checked.cnn.checker import CnnChecker
from cee_tb.checked.dgcnn.checker import DgcnnChecker
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.checked.job import receive, send
from cee_tb.kit import clocking


@cocotb.test()
async def every_layer_matches_the_model(dut: Any) -> None:
    job = receive("job", Path())
    checker = DgcnnChecker(dut, job) if isinstance(job, DgcnnJob) else CnnChecker(dut, job)
    await clocking.start(dut)
    try:
        await checker.check()
    except (StoppedError, DeviceError, InputError) as stop:
        checker.report.error = f"The run stopped: {stop}."
    send(checker.report, Path())
