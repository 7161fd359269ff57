"""Whole networks, through the compiler to the RTL, every layer against the golden model."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch

from cee_host import design
from cee_host.cnn.commands import Load
from cee_host.cnn.compiler import Program
from cee_host.cnn.engine import Engine, constant
from cee_host.cnn.tiling import MAX_PADDING
from cee_host.layout import WORD
from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_model.cnn import integer, rows
from cee_model.cnn.graph import Conv, LayerNorm, Pool, Select, Softmax, Window
from cee_model.cnn.network import MAX_BIAS, Lines
from cee_tb.checked.cnn.job import CnnJob
from cee_tb.checked.simulate import simulate
from cee_tb.kit.cnn.plain_networks import plain_conv, plain_layer, plain_network
from cee_tb.kit.cnn.random_networks import KINDS, Drawn, random_network
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain import yosys
from cee_tb.toolchain.build import Build, BuildError

# Tiny buffers cut each layer into many passes, and wrap all the time. A wide beat takes several words.
TINY, WIDE, ROOMY = Engine(2, 4, 64, 32, 8), Engine(8, 64, 32, 64, 16), Engine.sized(4, 4)
# An engine, the layers of each kind, and the most images, pixels along a side, and tiles of channels.
DRAWS = {
    "tiny": (TINY, 10, 3, 6, 3),
    "wide": (WIDE, 3, 2, 4, 2),
    "many-tiles": (ROOMY, 2, 1, 2, 80),
    "many-pixels": (ROOMY, 2, 2, 36, 2),
    "widest": (Engine(2, 128, 256, 32, 8), 2, 2, 3, 2),
    "square": (Engine(64, 64, 8, 32, 8), 2, 2, 3, 2),
    "default": (Engine.sized(), 4, 3, 8, 3),
}
QUICK = [("tiny", 0), ("tiny", 1), ("wide", 0), ("many-tiles", 0), ("many-pixels", 1)]
CASES = [
    pytest.param(name, draw, marks=[] if (name, draw) in QUICK else pytest.mark.signoff)
    for name in DRAWS
    for draw in range(8)
]


@pytest.fixture
def run(simulator, seed, tmp_path, monkeypatch):
    """Runs the images as one batch, which must pass."""
    monkeypatch.setattr(CnnJob, "LONG_RUN", 0)  # so that short runs share the long ones' build

    def passing(drawn, engine, **options):
        np.save(tmp_path / "x.npy", drawn.rows)
        options |= {"batch": len(drawn.rows), "simulator": simulator, "seed": seed}
        done = simulate(CnnJob(network=drawn.network, input=tmp_path / "x.npy", engine=engine, **options), tmp_path)
        assert done.report.passed, done.report.failure()
        return done

    return passing


def held_to_the_model(done, tolerance):
    (predicted,) = done.job.predicted_cycles.values()
    assert sum(layer.cycles for layer in done.report.layers) == pytest.approx(predicted, rel=tolerance)


def drawn_for(name, seed):
    engine, each_kind, images, side, tiles = DRAWS[name]
    kinds = np.random.default_rng(seed).permutation(KINDS * each_kind).tolist()
    return random_network(seed, engine, kinds, images - seed // 2 % images, side, tiles)


@pytest.mark.only("verilator")
@pytest.mark.parametrize(("name", "draw"), CASES)
def test_a_random_network(run, seed, name, draw):
    stall, latency = (0, 0.5)[draw % 2], (30, 2, 100)[draw % 3]
    drawn = drawn_for(name, 1000 * seed + draw)
    done = run(drawn, DRAWS[name][0], stall=stall, memory_latency=latency, token_major=draw % 4 in (1, 2))
    if not stall:
        held_to_the_model(done, 0.1)


@pytest.mark.only("icarus")
@pytest.mark.parametrize("draw", [0, *(pytest.param(draw, marks=pytest.mark.signoff) for draw in range(1, 12))])
def test_no_x_reaches_the_output_of_a_random_network(run, seed, draw):
    engine = (Engine(4, 8, 16, 16, 8), TINY, Engine(8, 8, 16, 16, 8))[draw % 3]
    run(random_network(1000 * seed + draw, engine, side=3, tiles=2), engine, stall=0.2, memory_latency=2)


def features(network, inputs):
    """What each layer has, in words."""
    tensors = integer.run(network, inputs)
    for layer in network.layers:
        core, trace = layer.core, integer.trace_layer(layer, tensors)
        has = {
            "plane": layer.plane,
            "table": layer.table,
            "lines": layer.lines,
            "clip": (trace.z == layer.high).any() and layer.high < DATA_MAX,
            "saturation": trace.saturated.any(),
            "several sources": layer.sources[1:],
        }
        if layer.operand:
            has[layer.operand.use] = True
            has["constant"] = layer.operand.tensor in network.constants
            has["broadcast"] = tensors[layer.operand.tensor][0].numel() < trace.z[0].numel()
        if isinstance(core, Conv | Pool):
            window = core.window
            has |= {"stride": max(window.stride) > 1, "dilation": max(window.dilation) > 1, "spread": layer.phases > 1}
            has |= {"padding": max(window.padding) > 0, "negative padding": min(window.padding) < 0}
        if isinstance(core, Select):
            steps = core.columns[core.columns >= 0].diff()
            has |= {"zeros": core.channels.min() < 0, "flip": (steps == -1).any(), "upsampling": (steps == 0).any()}
        if isinstance(core, Softmax):
            has["lengths"] = core.lengths
        yield from (name for name, found in has.items() if found)


def test_the_draws_have_every_feature_and_stay_alive(seed):
    drawn = drawn_for("tiny", 1000 * seed), drawn_for("tiny", 1000 * seed + 1)
    assert {name for each in drawn for name in features(*each)} == {
        *("plane", "table", "lines", "clip", "saturation", "add", "multiply", "constant", "broadcast", "lengths"),
        *("stride", "dilation", "spread", "padding", "negative padding"),
        *("several sources", "zeros", "flip", "upsampling"),
    }
    network, inputs = drawn[0]
    assert len(network.inputs) > 1 < len(network.outputs)
    assert Program(network, TINY, len(inputs[0])).network.inputs != network.inputs, "no input is unfolded"
    sizes = [x.int().abs() for x in integer.run(network, inputs).values()]
    assert np.mean([((x > 0) & (x < DATA_MAX)).float().mean() for x in sizes]) > 0.6
    assert torch.equal(drawn_for("tiny", 1000 * seed).rows, drawn[0].rows)


@pytest.mark.only("verilator")
@pytest.mark.parametrize("latency", [30, 100])
def test_the_cycle_model_and_the_traffic(run, seed, latency):
    same, halved = Window((24, 24), (3, 3), padding=(1, 1)), Window((12, 12), (2, 2), (2, 2))
    network = plain_network(
        {"x": (12, 24, 24)},
        plain_conv("conv", "x", (12, 16), same, shift=torch.tensor([5])),
        plain_layer("pool", "conv", Pool(halved, "max"), (16, 12, 12)),
        plain_conv("classes", "pool", (16, 10), Window((1, 1), (12, 12)), shift=torch.tensor([11])),
    )
    images = corner_biased(np.random.default_rng(seed), (2, 12, 24, 24)).short()
    done = run(Drawn(network, [images]), ROOMY, memory_latency=latency)
    layers, program = done.report.layers, done.job.programs[2]
    held_to_the_model(done, 0.02)
    assert [layer.written_bytes for layer in layers] == [WORD * program.tensors[layer.name].words for layer in layers]
    loaded = sum(each.words * each.ranges for each in program.commands if isinstance(each, Load))
    assert sum(layer.read_bytes for layer in layers) == WORD * (program.descriptors + loaded)


@pytest.mark.only("verilator")
def test_the_largest_sum_does_not_overflow(run):
    scaling = {"bias": torch.tensor([MAX_BIAS]), "scale": torch.tensor([3]), "shift": torch.tensor([24])}
    network = plain_network(
        {"x": (2048, 4, 4)}, plain_conv("y", "x", (2048, 1), Window((1, 1), (4, 4)), -128, **scaling)
    )
    images = torch.tensor([DATA_MIN, DATA_MAX]).short().view(2, 1, 1, 1).expand(2, 2048, 4, 4)
    sums = [-128 * 2**15 * value + MAX_BIAS for value in (DATA_MIN, DATA_MAX)]
    assert run(Drawn(network, [images]), ROOMY).kept("layer0").ravel().tolist() == [round(3 * x / 2**24) for x in sums]


@pytest.mark.only("verilator")
def test_the_longest_padding_is_not_taken_for_input(run):
    down = Window((5, 1), stride=(MAX_PADDING // 2, 1), padding=(MAX_PADDING, 0))
    across = Window((5, 5), stride=down.stride[::-1], padding=down.padding[::-1])
    network = plain_network(
        {"x": (4, 1, 1)},
        plain_layer("down", "x", Pool(down, "sum"), (4, 5, 1)),
        plain_layer("across", "down", Pool(across, "sum"), (4, 5, 5)),
    )
    kept = run(Drawn(network, [torch.full((1, 4, 1, 1), 7, dtype=torch.int16)]), ROOMY).kept("layer1")
    assert kept.sum() == kept[..., 2, 2].sum() == 28


@pytest.mark.only("verilator")
@pytest.mark.parametrize(("channels", "pixels"), [(3, 2 * constant("ROWS") + 1), (1, 5), (8190, 5)])
def test_hard_rows(run, seed, channels, pixels):
    """All equal at either rail, one huge value, one tiny value, and both rails."""
    rng, shape = np.random.default_rng(seed), (channels, 1, pixels)
    x = corner_biased(rng, (channels, pixels))
    x[:, :5] = torch.tensor([DATA_MIN, DATA_MAX, DATA_MIN, DATA_MAX, DATA_MIN])
    x[-1, 2], x[-1, 3], x[::2, 4] = DATA_MAX, DATA_MIN, DATA_MAX
    gains = Lines(corner_biased(rng, channels, 12), corner_biased(rng, channels, 13))
    network = plain_network(
        {"x": shape},
        plain_layer("softmax", "x", Softmax(), shape, **rows.softmax_fields(12)),
        plain_layer("log", "x", Softmax(log=True), shape, **rows.softmax_fields(12, 9)),
        plain_layer("norm", "x", LayerNorm(1e-5), shape, lines=gains, **rows.layer_norm_fields(channels, 1e-5, 8)),
    )
    run(Drawn(network, [x.short().view(1, *shape)]), ROOMY)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vec_size": 8}, "VEC_SIZE and CU_NUM"),
        ({"vec_size": 1}, "VEC_SIZE and CU_NUM"),
        ({"input_depth": 48}, "each depth must be a power of two"),
        ({"weight_depth": 2**15}, "WEIGHT_DEPTH at most"),
    ],
)
def test_a_bad_parameter_stops_elaboration(simulator, change, message):
    with pytest.raises(BuildError, match=message):
        Build(simulator, "cnn_engine", replace(Engine.sized(2, 4), **change).parameters).product()


def test_on_chip_ram_is_under_2_mb():
    log = (yosys.run_on("cnn_engine", {}, "stat") / yosys.LOG).read_text()
    found = float(re.findall(r"(\S+) memory bits", log)[-1]) / 8
    assert found <= 2e6
    assert Engine.sized().ram_bytes == pytest.approx(found, rel=0.01)


def test_the_accelerator_builds_without_the_engine():
    assert not [path for path in design.sources("accelerator") if path.parent.name == "cnn"]
