import pickle

import numpy as np
import pytest
import torch

from cee_model import tokens
from cee_model.errors import InputError
from cee_model.tokens import load_tokens


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(tokens, "CHUNK_VALUES", 16)  # two tokens, so that small files span chunks
    return tmp_path / "tokens.npy"


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<i2", ">i2"])
def test_int16_is_taken_as_it_is(file, config, dtype, order):
    values = np.linspace(-32768, 32767, 40).reshape(5, 8).astype(dtype, order=order)
    np.save(file, values)
    loaded = load_tokens(file, config)
    assert (len(loaded), loaded.saturated) == (5, 0)
    assert loaded.read(1, 99).dtype == torch.int16
    assert loaded.read(1, 99).tolist() == values[1:].tolist()


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8"])
def test_floats_are_quantized_and_saturation_is_counted(file, config, dtype):
    np.save(file, np.array([[1.5, 1 / 512, -1 / 512, -3 / 512, -128, 128, -129, 60000]] * 5, dtype))
    loaded = load_tokens(file, config)
    assert loaded.saturated == 15
    assert loaded.read(4, 5).dtype == torch.int16
    assert loaded.read(4, 5).tolist() == [[384, 1, 0, -1, -32768, 32767, -32768, 32767]]


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_located(file, config, value, name):
    values = np.zeros((5, 8))
    values[3, 6] = value
    np.save(file, values)
    with pytest.raises(InputError, match=f"{name} at token 3, index 6"):
        load_tokens(file, config)


@pytest.mark.parametrize(
    ("shape", "dtype", "cause"),
    [
        ((8,), "int16", r"shape is \[8\]; it must be \[tokens, 8\]"),
        ((), "int16", r"shape is \[\]"),
        ((2, 9), "float32", r"shape is \[2, 9\]"),
        ((2, 8, 8), "int16", r"shape is \[2, 8, 8\]"),
        ((0, 8), "int16", "empty"),
        *[((2, 8), dtype, f"dtype is {dtype}") for dtype in ["int32", "uint16", "bool", "complex64"]],
        ((2, 8), "object", "Python objects"),
    ],
)
def test_a_wrong_array_is_refused(file, config, shape, dtype, cause):
    np.save(file, np.zeros(shape, dtype))
    with pytest.raises(InputError, match=f"tokens.npy: .*{cause}"):
        load_tokens(file, config)


def as_npz(file):
    np.savez(file.with_suffix(".npz"), tokens=np.load(file))
    return file.with_suffix(".npz").read_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        as_npz,
        lambda file: b"",
        lambda file: b"1,2,3,4,5,6,7,8\n",
        lambda file: pickle.dumps(np.load(file)),
        lambda file: file.read_bytes()[:-1],
        lambda file: file.read_bytes()[:20],
        lambda file: file.read_bytes().replace(b"}", b" "),
    ],
    ids=["npz", "no bytes", "text", "pickle", "cut in the data", "cut in the header", "bad header"],
)
def test_a_file_that_is_no_whole_npy_is_refused(file, config, damage):
    np.save(file, np.zeros((2, 8), np.int16))
    file.write_bytes(damage(file))
    with pytest.raises(InputError, match=r"tokens\.npy: not a whole \.npy"):
        load_tokens(file, config)


def test_a_missing_file_is_refused(file, config):
    with pytest.raises(InputError, match=r"tokens\.npy: No such file"):
        load_tokens(file, config)
