import random
from dataclasses import replace

import torch

from cee_model.cnn import integer
from cee_tb.kit import clocking
from cee_tb.kit.beats import beats
from cee_tb.kit.bench import Bench, scenario, stream_scenarios
from cee_tb.kit.cnn.stimulus import random_lrn
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain.settings import settings

PARAMETERS = {"2-lanes": {"LANES": 2}, "4-lanes": {"LANES": 4}}


@scenario(60_000)
async def every_octave_reach_and_edge(dut):
    lanes, bench, tables = settings()["LANES"], Bench(dut), []
    words, source = bench.source("load_", "data"), bench.source("s_", "first", "last", "block", "data")
    expected = bench.monitor("m_", "values", "factors")
    dut.loading.value = 0

    async def load():
        table = random_lrn(bench.rng, 0)
        dut.loading.value = 1
        await words.send(beats(data=table.base | table.drop << 24), 0.1)
        dut.loading.value = 0
        await clocking.cycles(dut, 1)
        tables.append(table)

    async def traffic(idle):
        if len(tables) < 2:
            await load()
        dut.reach.value = reach = random.choice([0, 1, 2, 2])
        sent = []
        for pixel in corner_biased(bench.rng, (150, 3, lanes)):
            pixel >>= random.choice([0, 0, random.randrange(16)])
            blocks = random.choice([[0, 1, 2], [0, 1, 1, 2], [1, 2], [0, 1], [1], [1, 1]])
            pixel[[block for block in range(3) if block not in blocks]] = 0
            factors = integer.lrn_factor(pixel.view(1, -1, 1, 1), replace(tables[-1], reach=reach)).view(3, lanes)
            expected.append({"values": pixel[1].tolist(), "factors": factors[1].tolist(), "pixel": pixel})
            index = torch.arange(len(blocks))
            sent += beats(first=index == 0, last=index == len(blocks) - 1, block=blocks, data=pixel[blocks])
        await source.send(sent, idle)

    await stream_scenarios(bench, traffic, idles=[0, 0.3] * 4)


def test_lrn(run_bench):
    run_bench()
