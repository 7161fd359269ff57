import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from cee_model.cnn import inputs
from cee_model.cnn.fidelity import measure
from cee_model.cnn.importer import load_onnx
from cee_model.cnn.quantize import quantize
from cee_model.errors import InputError

TOLERANCE = 0.25
CLEAR = 0.25  # a lead of the best score over the second
WEIGHT = np.random.default_rng(0).normal(size=(16, 1)).astype(np.float32)


@pytest.fixture
def score(write_onnx):
    """One output with no bias, which can be as near to zero as a test likes."""
    return load_onnx(write_onnx("y = Gemm(x, w)", shape=(16,), w=WEIGHT))


@pytest.fixture
def rows():
    return torch.randn(9, 16, generator=torch.Generator().manual_seed(0))


def test_errors_are_rms_shares_of_onnx_runtime(write_onnx, runtime, run_quantized):
    path, images = write_onnx("y = Conv(x, w)", w=(5, 4, 3, 3)), torch.randn(3, 4, 9, 8)
    floating, exact = load_onnx(path), runtime(path, images).flatten(1)
    network = quantize(floating, [images])
    wrong, found = run_quantized(network, [images]).flatten(1) - exact, measure(floating, network, [images])
    assert found.errors.tolist() == pytest.approx((wrong.norm(dim=1) / exact.norm(dim=1)).tolist(), rel=1e-3)
    assert found.layer_errors == pytest.approx([wrong.norm().item() / exact.norm().item()], rel=1e-3)


@pytest.mark.parametrize("kind", ["blank", "faint", "cancelling"])
def test_an_output_near_zero_does_not_fail(score, rows, kind):
    weight = torch.tensor(WEIGHT[:, 0])
    cancelling = rows[0] - weight * (rows[0] @ weight) / (weight @ weight)
    rows[0] = {"blank": 0, "faint": 1e-7 * rows[0], "cancelling": cancelling}[kind]
    network = quantize(score, [rows])
    assert (rows[0] @ weight).abs() < 1e-5
    assert measure(score, network, [rows]).errors.max() < TOLERANCE / 5
    if kind != "faint":
        assert measure(score, network, [rows[:1]], [rows]).errors.max() < TOLERANCE / 5


def test_all_blank_inputs_have_no_error(score, rows):
    assert measure(score, quantize(score, [0 * rows]), [0 * rows]).errors.tolist() == [0] * len(rows)


def test_large_outputs_do_not_excuse_lost_small_ones(score, rows):
    vast = 1e6 * rows
    network = quantize(score, [vast])
    assert measure(score, network, [rows], [vast]).errors.median() > 0.9
    pair = torch.stack([vast[0], rows[0]])
    assert measure(score, network, [pair]).errors.tolist() == pytest.approx([0, 1], abs=0.1)


@pytest.mark.parametrize("ruined", [0, 1])
def test_a_large_output_does_not_hide_a_ruined_small_one(write_onnx, rows, ruined):
    signature = "(float[n,16] a, float[n,16] b) => (float[] y, float[] z)"
    floating = load_onnx(write_onnx("y = Gemm(a, w) z = Gemm(b, w)", signature=signature, w=(16, 16)))
    given = [rows if index == ruined else 1e6 * rows for index in range(2)]
    assert measure(floating, quantize(floating, given), given).errors.max() < 0.02
    found = measure(floating, quantize(floating, [x / 10 if x is rows else x for x in given]), given)
    assert found.errors.min() > TOLERANCE
    assert found.saturated[:, 0].all()


@pytest.mark.parametrize(
    ("body", "size", "counts"),
    [
        ("y = Conv(x, w)", -1, [0, 72]),
        ("c = Conv(x, w) y = GlobalAveragePool(c)", 1, [0, 72, 0]),
        ("c = Conv(x, w) y = Relu(c)", 1, [0, 72]),
        ("c = Conv(x, w) y = Relu(c)", -1, [0, 0]),
        ("c = Conv(x, w) y = Relu(c)", -10, [288, 0]),
        ("c = Conv(x, w) y = Softsign(c)", 1, [0, 72]),
    ],
)
def test_saturation_is_counted_where_it_changes_a_value(write_onnx, body, size, counts):
    floating = load_onnx(write_onnx(body, w=np.ones((1, 4, 1, 1), np.float32)))
    network = quantize(floating, [torch.tensor([1, -1, 1, -0.9]).view(1, 4, 1, 1).expand(1, 4, 9, 8)])
    assert measure(floating, network, [size * torch.ones(1, 4, 9, 8)]).saturated.tolist() == [counts]


@pytest.mark.parametrize(("curve", "size", "count"), [("Tanh", 100, 0), ("Exp", 1, 1)])
def test_a_curve_saturates_at_its_output_but_not_where_it_is_flat(write_onnx, curve, size, count):
    floating = load_onnx(write_onnx(f"y = {curve}(x)", shape=(2,)))
    network = quantize(floating, [size * torch.tensor([[-3.0, 3]])])
    assert measure(floating, network, [size * torch.tensor([[-5.0, 5]])]).saturated.tolist() == [[0, count]]


def test_keys_saturate_at_the_bounds_of_int8(write_onnx):
    floating = load_onnx(write_onnx("t = Transpose<perm=[0,2,1]>(x) y = MatMul(x, t)", shape=(3, 4)))
    ones = torch.ones(1, *floating.inputs[0].shape)
    network = quantize(floating, [ones])
    assert [measure(floating, network, [size * ones]).saturated.sum() for size in (1.2, 1.3)] == [0, 12]


def test_an_input_that_overflows_the_floats_is_refused(score, rows):
    with pytest.raises(InputError, match="layer y: its output overflows"):
        measure(score, quantize(score, [rows]), [3e38 * torch.tensor(WEIGHT.T).sign()])


def test_chunks_give_what_the_whole_does(write_onnx, rows, monkeypatch, tmp_path):
    floating = load_onnx(write_onnx("y = Conv(x, w, b)", shape=(2, 8), w=(1, 2, 3), b=np.float32([1])))

    def results():
        network = quantize(floating, [rows])
        inputs.save_encoded([rows], network, tmp_path / "x.npy")
        errors = measure(floating, network, [rows]).errors.float()
        return network.fracs, network.layers[0].bias, torch.tensor(np.load(tmp_path / "x.npy")), errors

    rows[7] *= 1e5
    whole = results()
    monkeypatch.setattr(inputs, "_CHUNK_VALUES", 50)
    assert [len(images) for _, [images] in inputs.chunks([rows], floating)] == [2, 2, 2, 2, 1]
    torch.testing.assert_close(results(), whole)


@pytest.mark.signoff
@pytest.mark.parametrize(
    ("name", "bound"), [("resnet50", 0.02), ("mobilenetv2", 0.06), ("mobilenetv3", 0.07), ("vit", 0.05)]
)
def test_a_pretrained_network_keeps_its_clear_classes(tmp_path, run_float, name, bound):
    """Each photograph is its own calibration."""
    script = Path(__file__).parents[3] / "scripts/export_networks.py"
    subprocess.run([sys.executable, script, tmp_path, name], check=True)
    floating, normal = load_onnx(tmp_path / f"{name}.onnx"), ([0.5], [0.5]) if name == "vit" else ()
    [photographs], clear = inputs.Inputs([tmp_path / "photographs"], floating.inputs, *normal)[:], 0
    for photograph in photographs.split(1):
        found = measure(floating, quantize(floating, [photograph]), [photograph])
        best, second = run_float(floating, [photograph])[0][0].topk(2).values
        assert found.errors < bound
        if best - second > CLEAR:
            assert found.top[0, 0] == found.float_top[0, 0]
            clear += 1
    assert clear >= 3
