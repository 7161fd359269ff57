import itertools

from cee_model.cnn import integer
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {"2-lanes": {"LANES": 2}}


@scenario(20_000)
async def plain_gated_and_rectified(dut):
    bench, modes = Bench(dut), itertools.cycle(itertools.product([False, True], repeat=2))
    source, expected = bench.source("s_", "values", "operands"), bench.monitor("m_", "values")

    async def traffic(idle):
        dut.gated.value, dut.relu.value = gated, relu = next(modes)
        z, operands = corner_biased(bench.rng, (2, 100, settings()["LANES"]))
        expected.extend(beats(values=integer.activate(z, operands if gated else None, relu), z=z, operands=operands))
        await source.send(beats(values=z, operands=operands), idle)

    await stream_scenarios(bench, traffic, idles=[0] * 4 + [0.4] * 4)


def test_activation(run_bench):
    run_bench()
