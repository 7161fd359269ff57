import cocotb
from cocotb.triggers import RisingEdge

from cee_host import design, layout
from cee_tb.kit.beats import beats, pack
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import wild_model
from cee_tb.toolchain.settings import settings

PARAMETERS = {
    "ragged-end": {"LANES": 4, "BEATS": 3, "LAYERS": 3, "CLASSES": 2},
    "one-beat": {"LANES": 32, "BEATS": 1, "LAYERS": 1, "CLASSES": 1},
}


async def check_steady(dut):
    """Taps and biases change only with a beat."""
    before, idle = None, False
    while True:
        await RisingEdge(dut.clk)
        now = [str(signal.value) for signal in (dut.taps, dut.conv_biases, dut.class_biases)]
        assert now == before or not idle, "a weight changed with no beat"
        before, idle = now, dut.s_valid.value == 0


@scenario()
async def deals_out_the_image(dut):
    lanes, rows, layers, classes = (settings()[name] for name in ("LANES", "BEATS", "LAYERS", "CLASSES"))
    dilations = design.packed_dilations((1,) * layers)
    config = design.network({"LENGTH": lanes * rows, "CLASSES": classes, "DILATIONS": dilations})
    bench = Bench(dut)
    source = bench.source("s_", "data")
    cocotb.start_soon(check_steady(dut))

    async def traffic(idle):
        model = wild_model(bench.rng, config)
        image = layout.padded(layout.weight_image(model), lanes)
        sent = beats(data=[list(image[at : at + lanes]) for at in range(0, len(image), lanes)])
        for index, beat in enumerate(sent):
            await source.send([beat], idle)
            k, row = divmod(index, rows)
            assert dut.last.value == (index == len(sent) - 1)
            assert dut.write_class.value == (1 << k if k < classes else 0)
            assert k >= classes or dut.write_row.value == row
        for _ in range(3):
            await RisingEdge(dut.clk)
            assert dut.write_class.value == 0
        for signal, tensor in [
            (dut.taps, model.conv_weight),
            (dut.conv_biases, model.conv_bias),
            (dut.class_biases, model.fc_bias),
        ]:
            assert signal.value == pack(tensor.flatten().tolist(), len(signal)), signal._name

    await stream_scenarios(bench, traffic, idles=[0, 0.3, 0.7] * 5)


def test_weight_loader(run_bench):
    run_bench()
