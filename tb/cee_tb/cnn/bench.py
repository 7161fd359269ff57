"""The cocotb test of a CNN run: it starts the engine once a batch, and saves what each layer wrote."""

from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.triggers import SimTimeoutError

from cee_tb import clocking, stalls
from cee_tb.cnn.job import Job, output_file
from cee_tb.host.cnn_engine import CnnEngine
from cee_tb.host.device import DeviceError
from cee_tb.transports import HdlMemoryTransport


@cocotb.test()
async def run_every_batch(dut: Any) -> None:
    job = Job.load(Path())
    dut.seed.value, dut.latency.value = job.seed % 2**32, job.latency
    dut.stall_chance.value = stalls.threshold(job.stall)
    device, program = CnnEngine(HdlMemoryTransport(dut)), None
    await clocking.start(dut)
    try:
        for number, batch in enumerate(job.batches):
            if batch.program is not program:
                program = batch.program
                dut.writable_from.value, dut.writable_to.value = program.scratch, program.words
                await clocking.within(1000, device.load(program, 0))
            patience = 2 * (batch.cycles + 1000) / (1 - job.stall) ** 2
            try:
                await clocking.within(patience, device.run(batch.images))
            except SimTimeoutError:
                raise DeviceError(f"time-out in {await clocking.within(100, device.current_layer())}") from None
            for layer in range(len(job.network.layers)):
                np.save(output_file(Path(), number, layer), await device.tensor(layer + 1))
    except DeviceError as error:
        Path("error.txt").write_text(str(error), "utf-8")
