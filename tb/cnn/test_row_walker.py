import random

from cee_tb.kit import clocking
from cee_tb.kit.bench import Bench, scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {"3-bit": {"BITS": 3, "ADDRESS": 9}, "16-bit": {"BITS": 16, "ADDRESS": 27}}


@scenario(30_000)
async def every_row_once(dut):
    bench, bits = Bench(dut), settings()["BITS"]
    expected = bench.sink("m_", "word", "row")
    dut.images.value = dut.height.value = 0
    await bench.start()
    for _ in range(100):
        start, stride = random.getrandbits(settings()["ADDRESS"]), random.getrandbits(bits)
        images, height = (random.getrandbits(random.choice([3, bits])) for _ in range(2))
        dut.start.value, dut.stride.value, dut.images.value, dut.height.value = start, stride, images, height
        dut.rst.value, bench.back_pressure = 1, random.choice([0, 0.4])
        await clocking.cycles(dut, 2)
        assert not dut.m_valid.value
        dut.rst.value = 0
        expected[:] = [{"word": start + row * stride, "row": row} for row in range(min(images * height, 100))]
        await (bench.finish() if images * height <= 100 else clocking.cycles(dut, 50))


def test_row_walker(run_bench):
    run_bench()
