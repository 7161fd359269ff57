import random

import cocotb
from cocotb.triggers import FallingEdge, RisingEdge, gather

from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario, stream_scenarios

PARAMETERS = {"plain": {}}


async def serve_reads(dut, table):
    while True:
        await FallingEdge(dut.clk)
        dut.read_data.value = table[int(dut.read_index.value)] if dut.read_index.value.is_resolvable else 0


async def check_order(dut):
    """A write is answered only after it has been made."""
    made = 0
    while True:
        await RisingEdge(dut.clk)
        if dut.rst.value:
            made = 0
            continue
        assert made > 0 or not dut.s_axil_bvalid.value
        made += bool(dut.write_valid.value) - bool(dut.s_axil_bvalid.value and dut.s_axil_bready.value)


@scenario(10_000)
@cocotb.parametrize(back_pressure=[0, 0.6])
async def address_and_data_in_either_order(dut, back_pressure):
    bench, table = Bench(dut), [random.getrandbits(32) for _ in range(64)]
    bench.back_pressure = back_pressure
    addresses, data = bench.source("s_axil_aw", "addr"), bench.source("s_axil_w", "data", "strb")
    reads = bench.source("s_axil_ar", "addr")
    writes = bench.monitor("write_", "index", "data", "strobes")
    responses, answers = bench.sink("s_axil_b", "resp"), bench.sink("s_axil_r", "data", "resp")
    cocotb.start_soon(serve_reads(dut, table))
    cocotb.start_soon(check_order(dut))

    async def traffic(idle):
        address, strobes, words = (bench.rng.integers(top, size=30) for top in (256, 16, 2**32))
        sent = beats(addr=address, index=address // 4, data=words, strb=strobes, strobes=strobes, resp=[0] * 30)
        writes.extend(sent)
        responses.extend(sent)
        answers.extend({"data": table[beat["index"]], "resp": 0} for beat in sent)
        await gather(addresses.send(sent, idle), data.send(sent, idle), reads.send(sent, idle))

    await stream_scenarios(bench, traffic)


def test_axil_slave(run_bench):
    run_bench()
