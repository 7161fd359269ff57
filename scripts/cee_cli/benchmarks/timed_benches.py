"""Three cocotb tests that send the same tokens. Each leaves the processor seconds that the tokens took."""

import logging
import time
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

import cocotb
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from cee_host import layout
from cee_model.folder import load_model
from cee_model.tokens import load_tokens
from cee_tb.checked.dgcnn.tops import PipelineChecker
from cee_tb.checked.job import receive
from cee_tb.kit import clocking


async def _loaded(dut: Any) -> PipelineChecker:
    checker = PipelineChecker(dut, receive("job", Path()))
    await clocking.start(dut)
    await checker.load_weights()
    return checker


async def _timed(work: Coroutine[Any, Any, None]) -> None:
    start = time.process_time()
    await work
    Path("seconds.txt").write_text(str(time.process_time() - start))


@cocotb.test()
async def every_layer(dut: Any) -> None:
    checker = await _loaded(dut)
    await _timed(checker.check_input())
    assert checker.report.first_mismatch is None, checker.report.failure()


@cocotb.test()
async def unchecked(dut: Any) -> None:
    checker = await _loaded(dut)

    async def send() -> None:
        for numbers in checker.chunks():
            await checker.send_tokens(checker.tokens.read(numbers.start, numbers.stop))

    await _timed(send())


@cocotb.test()
async def ordinary(dut: Any) -> None:
    """Each beat passes through cocotbext-axi, and only the results are compared."""
    job = receive("job", Path())
    model = load_model(job.model)
    file = load_tokens(job.input, model.config)
    logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
    weights, source = (
        AxiStreamSource(AxiStreamBus.from_prefix(dut, prefix), dut.clk, dut.rst)
        for prefix in ("s_axis_weights", "s_axis")
    )
    sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk, dut.rst)
    dut.flush.value = 0
    await clocking.start(dut)
    await weights.send(layout.padded(layout.weight_image(model), job.lanes))
    await weights.wait()

    async def send() -> None:
        tokens = file.read(0, len(file))
        expected = model.logits(tokens)
        for token in tokens:
            source.send_nowait(layout.token_bytes(token))
        for logits in expected:
            assert bytes((await sink.recv()).tdata[:-2]) == layout.token_bytes(logits), "wrong logits"

    await _timed(send())
