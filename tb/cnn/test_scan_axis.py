import random

from cocotb.triggers import FallingEdge

from cee_tb.kit import clocking
from cee_tb.kit.beats import pack
from cee_tb.kit.bench import scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {"6-bit": {"BITS": 6}, "16-bit": {"BITS": 16}}


@scenario()
async def taps_and_outputs_in_order(dut):
    bits = settings()["BITS"]
    await clocking.start(dut)
    for _ in range(120):
        size, outputs = (random.getrandbits(random.choice([3, bits, bits])) or 1 for _ in range(2))
        kernel, stride, dilation, padding = (random.getrandbits(bits // 2) for _ in range(4))
        kernel = random.choice([1, 2, kernel or 1])
        await FallingEdge(dut.clk)
        dut.size.value, dut.outputs.value = size, outputs
        dut.window.value = pack([padding, dilation, stride, kernel], 2 * bits)
        dut.rst.value, dut.next_tap.value, dut.next_output.value = 1, random.getrandbits(1), 0
        tap = output = 0
        for _ in range(random.choice([20, 160])):
            await FallingEdge(dut.clk)
            origin = output * stride - padding
            at = origin + tap * dilation
            shown = [dut.last_tap.value, dut.last_output.value, dut.in_bounds.value, dut.passed.value]
            assert shown == [tap == kernel - 1, output == outputs - 1, 0 <= at < size, min(max(origin, 0), size)]
            assert not dut.in_bounds.value or dut.position.value == at
            step = random.random() < 0.9
            moves = step and tap == kernel - 1 and random.random() < 0.9
            dut.rst.value, dut.next_tap.value, dut.next_output.value = 0, step, moves
            tap, output = (tap + step) % kernel, (output + moves) % outputs


def test_scan_axis(run_bench):
    run_bench()
