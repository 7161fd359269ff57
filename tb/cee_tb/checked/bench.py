"""The cocotb test of a checked run."""

from pathlib import Path
from typing import Any

import cocotb

from cee_host.device import DeviceError
from cee_model.errors import InputError
from cee_tb.checked.checker import StoppedError
from cee_tb.checked.cnn.checker import CnnChecker
from cee_tb.checked.dgcnn.tops import AcceleratorChecker, PipelineChecker
from cee_tb.checked.job import receive, send
from cee_tb.checked.system.checker import SystemChecker
from cee_tb.kit import clocking

_CHECKERS = {
    "pipeline": PipelineChecker,
    "accelerator": AcceleratorChecker,
    "cnn_engine": CnnChecker,
    "system": SystemChecker,
}


@cocotb.test()
async def every_layer_matches_the_model(dut: Any) -> None:
    job = receive("job", Path())
    checker = _CHECKERS[job.top](dut, job)
    await clocking.start(dut)
    try:
        await checker.check()
        checker.report.finished = True
    except (StoppedError, DeviceError, InputError) as stop:
        checker.report.error = f"The run stopped: {stop}."
    send(checker.report, Path())
