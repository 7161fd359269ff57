import torch
from cocotb.triggers import RisingEdge

from cee_model import arithmetic
from cee_tb.kit.beats import difference, drive
from cee_tb.kit.bench import Bench, scenario
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "frac8": {"LANES": 4, "DATA_FRAC": 8, "STAGES": 1},
    "frac6": {"LANES": 32, "DATA_FRAC": 6, "STAGES": 2},
    "frac12": {"LANES": 32, "DATA_FRAC": 12, "STAGES": 1},
}


@scenario()
async def all_65536_inputs(dut):
    lanes, frac, stages = (settings()[name] for name in ("LANES", "DATA_FRAC", "STAGES"))
    bench = Bench(dut)
    await bench.start()
    # The table and its ends go through every lane; then every input goes through one.
    table = torch.arange(-257, 258) << frac - 6
    edges = torch.tensor([-(4 << frac) - 1, *((4 << frac) + (1 << bit) for bit in range(15)), (4 << frac) - 32768])
    each_lane = [torch.cat([table, edges.clamp(max=32767)]).roll(7 * lane) for lane in range(lanes)]
    everything = torch.tensor(bench.rng.permutation(65536) - 32768).view(-1, lanes)
    values = torch.cat([torch.stack(each_lane, 1), everything])
    rows, expected = values.tolist(), arithmetic.sigmoid(values, frac).tolist()
    for cycle, row in enumerate(rows + rows[:stages]):
        drive(dut.values, row)
        await RisingEdge(dut.clk)
        if cycle >= stages:
            wrong = difference(expected[cycle - stages], int(dut.sigmoids.value), len(dut.sigmoids))
            assert wrong is None, f"sigmoid of {rows[cycle - stages]}, {wrong}"


def test_sigmoid_lut(run_bench):
    run_bench()
