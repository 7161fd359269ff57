"""Whole networks, from ONNX through the compiler to the RTL, every layer against the golden model."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch

from cee_host import design
from cee_host.cnn.compiler import Program
from cee_host.cnn.engine import Engine
from cee_model import arithmetic
from cee_model.cnn.network import Conv, Layer, Network, Pool, Window
from cee_model.cnn.onnx_import import load_onnx
from cee_model.cnn.quantize import quantize
from cee_model.errors import InputError
from cee_tb.checked.cnn.job import CnnJob
from cee_tb.checked.simulate import simulate
from cee_tb.kit.cnn.random_networks import random_network
from cee_tb.kit.cnn.stimulus import every_feature
from cee_tb.kit.stimulus import corner_biased
from cee_tb.toolchain import yosys
from cee_tb.toolchain.build import Build, BuildError

# Each array size with the largest channel count and image side of its networks.
ARRAYS = [(2, 4, 7), (16, 32, 36), (4, 4, 10), (2, 16, 18), (8, 16, 20)]
QUICK = [(0, "icarus"), (5, "icarus"), (0, "verilator"), (1, "verilator"), (2, "verilator")]
DRAWS = QUICK + [pytest.param(n, "verilator", marks=pytest.mark.signoff) for n in range(3, 200)]


def passes(network, images, engine, folder, **options):
    """Runs the images as one batch."""
    np.save(folder / "x.npy", images)
    run = simulate(CnnJob(network=network, input=folder / "x.npy", engine=engine, batch=len(images), **options), folder)
    assert run.report.passed, run.report.failure()
    return run


def held_to_the_model(run, tolerance):
    (predicted,) = run.job.predicted_cycles.values()
    assert sum(layer.cycles for layer in run.report.layers) == pytest.approx(predicted, rel=tolerance)


@pytest.mark.parametrize(("draw", "simulator"), DRAWS)
def test_a_random_network(draw, simulator, seed, tmp_path):
    *array, largest = ARRAYS[draw % len(ARRAYS)]
    images = random_network(1000 * seed + draw, tmp_path / "net.onnx", largest)
    floating = load_onnx(tmp_path / "net.onnx")
    images = images.view(-1, *floating.shape)
    network = quantize(floating, images)
    given, stall = arithmetic.quantize(images, network.frac).value.short(), 0.4 * (draw % 3 == 2)
    run = passes(network, given, Engine.sized(*array), tmp_path, simulator=simulator, stall=stall, seed=seed)
    if not stall:
        held_to_the_model(run, 0.1)


@pytest.mark.only("verilator")
@pytest.mark.parametrize("latency", [30, 100])
def test_the_cycle_model_and_the_traffic(simulator, seed, tmp_path, latency):
    rng = np.random.default_rng(seed)
    network = every_feature(rng, 6)
    images = corner_biased(rng, (8, *network.shape)).short()
    run = passes(network, images, Engine.sized(2, 4), tmp_path, simulator=simulator, memory_latency=latency)
    layers, program = run.report.layers, run.job.programs[8]
    held_to_the_model(run, 0.02)
    assert [layer.written_bytes for layer in layers] == [64 * buffer.words for buffer in program.tensors[1:]]
    # The last layer has one tile, which reads its descriptor, its parameters and its input once.
    assert layers[-1].read_bytes == 64 * (1 + program.passes[-1].parameter_words + program.tensors[-2].words)


def one_layer(shape, window, pool=None, weight=0):
    weights = torch.full((1, shape[0], *window.kernel), weight, dtype=torch.int8)
    conv = Conv(window, 1, weights, torch.tensor([2**31 - 1]).int(), torch.tensor([3]).int())
    return Network(shape, 8, (Layer("only", 0, conv, (1, *(pool.window if pool else window).size), 8, 1, pool=pool),))


@pytest.mark.only("verilator")
def test_the_largest_sum_does_not_overflow(simulator, tmp_path):
    network = one_layer((2048, 4, 4), Window((1, 1), (4, 4)), weight=-128)
    images = torch.full((1, *network.shape), -32768, dtype=torch.int16)
    run = passes(network, images, Engine.sized(2, 4), tmp_path, simulator=simulator)
    assert run.kept("layer0").item() == round(3 * (2**37 + 2**31) / 2**24)


@pytest.mark.parametrize(
    ("network", "rule"),
    [
        (one_layer((32769, 1, 1), Window((1, 1))), "sums 32,784 products, and the limit is 32,768"),
        (one_layer((96, 3, 1000), Window((1, 1000), (3, 1))), "convolution window take 9,000 words"),
        (one_layer((1, 1, 1025), Window((1, 1025))), "pooling window take 1,025 words"),
        (one_layer((1, 33, 32), Window((33, 32)), Pool(Window((1, 1), (33, 32)), "average")), "take 1,056 words"),
        (one_layer((1, 600, 1), Window((1, 1), (2, 1), dilation=(256, 1))), "dilation is 256, and the limit is 255"),
        (one_layer((1, 65536, 1), Window((65536, 1))), "height is 65,536, and the limit is 65,535"),
    ],
)
def test_a_layer_past_a_limit_is_refused_by_name(network, rule):
    with pytest.raises(InputError, match=f"layer only: .*{rule}"):
        Program(network, Engine.sized(), 1)


def test_an_arena_past_its_limit_is_refused():
    with pytest.raises(InputError, match="the limit is 4 GiB"):
        Program(one_layer((1, 1000, 1000), Window((1000, 1000))), Engine.sized(), 40)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vec_size": 8}, "VEC_SIZE and CU_NUM"),
        ({"input_depth": 48}, "INPUT_DEPTH"),
        ({"weight_depth": 2**15}, "overflow"),
    ],
)
def test_a_bad_parameter_stops_elaboration(simulator, change, message):
    with pytest.raises(BuildError, match=message):
        Build(simulator, "cnn_engine", replace(Engine.sized(2, 4), **change).parameters).product()


def test_on_chip_ram_is_under_2_mb():
    log = (yosys.run_on("cnn_engine", {}, "stat") / yosys.LOG).read_text()
    assert 1.5e6 < float(re.findall(r"(\S+) memory bits", log)[-1]) / 8 <= 2e6


def test_the_accelerator_builds_without_the_engine():
    assert not [path for path in design.sources("accelerator") if path.parent.name == "cnn"]
