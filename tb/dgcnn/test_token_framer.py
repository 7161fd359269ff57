import random

import cocotb
from cocotb.triggers import RisingEdge

from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {"five-beats": {"LANES": 2, "BEATS": 5}, "one-beat": {"LANES": 1, "BEATS": 1}}


def framed(sent, length):
    """The tokens that these beats become."""
    out = []
    for beat in sent:
        last = len(out) % length == length - 1
        out.append({"data": beat["data"], "last": last, "misframed": beat["last"] != last})
        while beat["last"] and len(out) % length:
            out.append({"data": 0, "last": len(out) % length == length - 1, "misframed": False})
    return out


async def guard_the_door(dut):
    """Open and close at random, and see that tokens start only when it is open, and say so."""
    taken, length = 0, settings()["BEATS"]
    while True:
        dut.may_start.value = random.random() < 0.7
        await RisingEdge(dut.clk)
        if dut.rst.value:
            taken = 0
            continue
        takes = bool(dut.s_axis_tvalid.value and dut.s_axis_tready.value)
        assert dut.started.value == (takes and taken == 0)
        assert dut.may_start.value or not dut.started.value
        assert dut.s_axis_tready.value or taken == 0, "a token was held up half-way"
        if takes:
            taken = 0 if dut.s_axis_tlast.value else (taken + 1) % length


@scenario(10_000)
async def early_late_and_missing_tlast(dut):
    lanes, length = settings()["LANES"], settings()["BEATS"]
    bench = Bench(dut)
    source = bench.source("s_axis_t", "last", "data")
    expected = bench.monitor("m_", "last", "misframed", "data")
    cocotb.start_soon(guard_the_door(dut))

    async def traffic(idle):
        sizes = bench.rng.choice([length] * 5 + list(range(1, 2 * length + 2)), 30)
        last = [index == size - 1 for size in sizes.tolist() for index in range(size)]
        sent = beats(last=last, data=corner_biased(bench.rng, (len(last), lanes)))
        expected.extend(framed(sent, length))
        await source.send(sent, idle)

    await stream_scenarios(bench, traffic)


def test_token_framer(run_bench):
    run_bench()
