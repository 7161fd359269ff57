from cee_host import design
from cee_tb.kit.bench import scenario
from cee_tb.kit.layers import check_layers
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "glu": {"LANES": 2, "DILATION": 3, "GATE": 2, "DATA_FRAC": 12, "WEIGHT_FRAC": 7},
    "highway": {"LANES": 4, "DILATION": 5, "GATE": 0, "DATA_FRAC": 8, "WEIGHT_FRAC": 6},
    "input": {"LANES": 1, "DILATION": 2, "GATE": 1, "DATA_FRAC": 6, "WEIGHT_FRAC": 0},
}


@scenario()
async def one_layer(dut):
    network = design.network({**settings(), "DILATIONS": design.packed_dilations((settings()["DILATION"],))})
    await check_layers(dut, network, settings()["LANES"], dut.bias)


def test_pe(run_bench):
    run_bench()
