from cee_host import design
from cee_tb.kit.bench import scenario
from cee_tb.kit.layers import check_layers
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "1-2-5": {"LANES": 2, "LAYERS": 3, "DILATIONS": design.packed_dilations((1, 2, 5)), "GATE": 0},
}


@scenario()
async def chained_layers(dut):
    await check_layers(dut, design.network(settings()), settings()["LANES"], dut.biases)


def test_layer_stack(run_bench):
    run_bench()
