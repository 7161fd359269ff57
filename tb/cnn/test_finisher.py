import dataclasses
import random

import torch

from cee_host.cnn import modes
from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_model.cnn import integer, rows, tables
from cee_model.cnn.graph import Conv, LayerNorm, Operand, Softmax, Window
from cee_model.cnn.network import Layer
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.finishing import Finishing
from cee_tb.kit.cnn.operands import random_lines
from cee_tb.kit.stimulus import corner_biased

PARAMETERS = {"2x8": {"VEC_SIZE": 2, "CU_NUM": 8, "OPERAND_DEPTH": 16}}


def layer_of(core, channels, **fields):
    return Layer(name="y", sources=("x",), core=core, shape=(channels, 1, 1), **fields)


@scenario()
async def linear_layers_in_every_mode(dut):
    bench = Finishing(dut)
    rng, channels, pixels = bench.timetable.rng, 2 * bench.engine.cu_num - 3, 6
    variants = [
        {},
        {"low": 0, "high": 6000},
        {"operand": Operand("z", "add"), "align": 5},
        {"operand": Operand("z", "add"), "align": 8, "lines": random_lines(rng, channels)},
        {"operand": Operand("z", "multiply")},
        {"table": tables.tabulate(lambda z: z * torch.sigmoid(z / 4096))},
        {"lines": random_lines(rng, channels), "low": -0x5556, "high": 0x2AAA},
        {"operand": Operand("z", "add"), "align": 18, "low": -0x2AAB, "high": 0x5555},
    ]

    def plan(mode):
        fields, calibrated = mode
        conv = Conv(Window((1, 1)), 1, corner_biased(rng, (channels, 4, 1, 1), 8))
        bias, scale = corner_biased(rng, channels, 24), torch.tensor(rng.integers(-(2**17), 2**17, channels))
        layer = layer_of(conv, channels, bias=bias, scale=scale, shift=torch.tensor(rng.integers(22, 33, channels)))
        layer = dataclasses.replace(layer, **fields)
        tensors = {"x": corner_biased(rng, (pixels, 4, 1, 1)), "z": corner_biased(rng, (pixels, channels, 1, 1))}
        trace = integer.trace_layer(layer, tensors)
        bench.load(layer, tensors["z"])
        bench.run(modes.mode(layer) | {"calibrated": calibrated}, trace.sums.flatten(1) - bias, (layer, trace))

    await bench.timetable.start()
    await bench.timetable.passes(plan, [(fields, calibrated) for fields in variants for calibrated in (0, 1)])


@scenario()
async def whole_softmax_and_layer_norm_rows(dut):
    bench = Finishing(dut)
    rng, lanes = bench.timetable.rng, bench.engine.cu_num
    finest = rows.finest_layer_norm_source(2 * lanes + 3, 1e-5)
    fracs = iter([2, finest, finest, 10])  # of each LayerNorm's input: its epsilon goes from 1 to the largest

    def hard_rows(channels):
        x = corner_biased(rng, (12, channels))
        x[:3] = torch.tensor([[DATA_MIN], [77], [DATA_MAX]])  # all equal
        x[3], x[4], x[5] = DATA_MIN, DATA_MAX, x[5] >> 12
        x[3, -1], x[4, 0], x[5, channels // 2] = DATA_MAX, DATA_MIN, DATA_MAX  # one value far from all others
        x[6, ::2], x[6, 1::2] = DATA_MIN, DATA_MAX
        x[7], x[8] = x[7] >> 14, x[8] >> 6
        return x

    def plan(mode):
        kind, x = mode
        channels = x.shape[1]
        lengths = [random.choice([1, channels, random.randint(1, channels)]) for _ in x] if kind == "masked" else None
        if kind == "norm":
            fields = rows.layer_norm_fields(channels, 1e-5, next(fracs))
            layer = layer_of(LayerNorm(1e-5), channels, **fields, lines=random_lines(rng, channels))
        else:
            layer = layer_of(Softmax(kind == "log", lengths), channels, **rows.softmax_fields(10))
        bench.load(layer)
        for reduction in modes.reductions(layer, channels):
            bench.run(reduction, x, lengths=lengths)
        bench.run(modes.mode(layer), x, (layer, integer.trace_layer(layer, {"x": x[..., None, None]})), lengths)

    several = [(kind, hard_rows(2 * lanes + 3)) for kind in ("softmax", "log", "masked", "norm", "norm")]
    single = [(kind, corner_biased(rng, (1, channels))) for kind in ("softmax", "norm") for channels in (1, lanes)]
    await bench.timetable.start()
    for mode in several + single:
        plan(mode)
        await bench.timetable.play()


def test_finisher(run_bench):
    run_bench()
