"""The cocotb test of a bulk run. It leaves its findings in the run's folder, for `simulate`."""

from pathlib import Path
from typing import Any

import cocotb

from cee_model.errors import InputError
from cee_tb.bulk.checker import Checker, StoppedError
from cee_tb.bulk.job import Job
from cee_tb.host.device import DeviceError
from cee_tb.settings import settings


@cocotb.test()
async def every_layer_matches_the_model(dut: Any) -> None:
    checker = await Checker.started(dut, Job.model_validate(settings()))
    try:
        await checker.load_weights()
        await checker.check_input()
    except (StoppedError, DeviceError, InputError) as stop:
        checker.report.error = str(stop)
    Path("report.json").write_text(checker.report.model_dump_json())
