import numpy as np
import pytest
import torch

from cee_model.cnn import inputs
from cee_model.cnn.fidelity import measure
from cee_model.cnn.onnx_import import load_onnx
from cee_model.cnn.quantize import quantize
from cee_model.errors import InputError

TOLERANCE = 0.25
WEIGHT = np.random.default_rng(0).normal(size=(16, 1)).astype(np.float32)


@pytest.fixture
def score(write_onnx):
    """One output with no bias, which can be as near to zero as a test likes."""
    return load_onnx(write_onnx("y = Gemm(x, w)", shape=(16,), w=WEIGHT))


@pytest.fixture
def rows():
    return torch.randn(9, 16, generator=torch.Generator().manual_seed(0))


def test_errors_are_rms_shares_of_onnx_runtime(write_onnx, runtime, run_integer):
    path, images = write_onnx("y = Conv(x, w)", w=(5, 4, 3, 3)), torch.randn(3, 4, 9, 8)
    floating, exact = load_onnx(path), runtime(path, images).flatten(1)
    network = quantize(floating, images)
    wrong, found = (
        network.decode(run_integer(network, images)[-1]).flatten(1) - exact,
        measure(floating, network, images),
    )
    assert found.errors.tolist() == pytest.approx((wrong.norm(dim=1) / exact.norm(dim=1)).tolist(), rel=1e-3)
    assert found.layer_errors == pytest.approx([wrong.norm().item() / exact.norm().item()], rel=1e-3)


@pytest.mark.parametrize("kind", ["blank", "faint", "cancelling"])
def test_an_output_near_zero_does_not_fail(score, rows, kind):
    weight = torch.tensor(WEIGHT[:, 0])
    cancelling = rows[0] - weight * (rows[0] @ weight) / (weight @ weight)
    rows[0] = {"blank": 0, "faint": 1e-7 * rows[0], "cancelling": cancelling}[kind]
    network = quantize(score, rows)
    assert score.run(rows[:1])[-1].abs() < 1e-5
    assert measure(score, network, rows).errors.max() < TOLERANCE / 5
    if kind != "faint":
        assert measure(score, network, rows[:1], rows).errors.max() < TOLERANCE / 5


def test_all_blank_inputs_have_no_error(score, rows):
    assert measure(score, quantize(score, 0 * rows), 0 * rows).errors.tolist() == [0] * len(rows)


def test_large_outputs_do_not_excuse_lost_small_ones(score, rows):
    vast = 1e6 * rows
    network = quantize(score, vast)
    assert measure(score, network, rows, vast).errors.median() > 0.9
    pair = torch.stack([vast[0], rows[0]])
    assert measure(score, network, pair).errors.tolist() == pytest.approx([0, 1], abs=0.1)


@pytest.mark.parametrize(
    ("body", "size", "counts"),
    [
        ("y = Conv(x, w)", -1, [0, 72]),
        ("c = Conv(x, w) y = GlobalAveragePool(c)", 1, [0, 72]),
        ("c = Conv(x, w) y = Relu(c)", 1, [0, 72]),
        ("c = Conv(x, w) y = Relu(c)", -1, [0, 0]),
        ("c = Conv(x, w) y = Relu(c)", -10, [288, 0]),
    ],
)
def test_saturation_is_counted_where_it_changes_a_value(write_onnx, body, size, counts):
    floating = load_onnx(write_onnx(body, w=np.ones((1, 4, 1, 1), np.float32)))
    network = quantize(floating, torch.tensor([1, -1, 1, -0.9]).view(1, 4, 1, 1).expand(1, 4, 9, 8))
    assert measure(floating, network, size * torch.ones(1, 4, 9, 8)).saturated.tolist() == [counts]


def test_an_input_that_overflows_the_floats_is_refused(score, rows):
    with pytest.raises(InputError, match="layer y: its output overflows"):
        measure(score, quantize(score, rows), 3e38 * torch.tensor(WEIGHT.T).sign())


def test_chunks_give_what_the_whole_does(score, rows, monkeypatch, tmp_path):
    def results():
        network = quantize(score, rows)
        inputs.save_encoded(rows, network, tmp_path / "x.npy")
        return network.frac, torch.tensor(np.load(tmp_path / "x.npy")), measure(score, network, rows).errors.float()

    rows[7] *= 1e5
    whole = results()
    monkeypatch.setattr(inputs, "_CHUNK_VALUES", 40)
    assert [len(images) for _, images in inputs.chunks(rows, score.shapes)] == [2, 2, 2, 2, 1]
    torch.testing.assert_close(results(), whole)
