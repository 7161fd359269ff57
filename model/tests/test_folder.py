import codecs
import itertools
import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load, save

from cee_model.errors import InputError
from cee_model.folder import load_model, save_model


@pytest.fixture
def folder(model, tmp_path):
    save_model(model, tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def other_model(model):
    config = model.config.model_copy(update={"gate": "glu"})
    return replace(model, config=config, fc_bias=model.fc_bias + 1)


def contents(model):
    tensors = (model.conv_weight, model.conv_bias, model.fc_weight, model.fc_bias)
    return model.config, [tensor.tolist() for tensor in tensors]


def names(folder):
    return sorted(file.name for file in folder.iterdir())


def test_a_saved_model_loads_unchanged(model, folder):
    assert contents(load_model(folder)) == contents(model)
    assert names(folder) == ["config.json", "weights.safetensors"]


def test_a_bom_and_crlf_change_nothing(model, folder):
    file = folder / "config.json"
    file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
    assert contents(load_model(folder)) == contents(model)


def with_keys(**changes):
    return lambda old: json.dumps(json.loads(old) | changes).encode()


def with_tensors(**changes):
    return lambda old: save(load(old) | changes)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("config.json", lambda old: old[:30], "not valid JSON"),
        ("config.json", lambda old: b"\xff" + old, "not valid JSON"),
        ("config.json", lambda old: b"[" * 100_000, "not valid JSON"),
        ("config.json", lambda old: b"[]", "dictionary"),
        ("config.json", lambda old: old.replace(b'"gate"', b'"door"'), "the key gate is missing"),
        ("config.json", with_keys(format=2, gate="new"), "format 2 is newer"),
        ("config.json", with_keys(data_frac=13), "data_frac: .*12.*found 13"),
        ("config.json", with_keys(dilations=[1, 0]), "dilations.1: "),
        ("weights.safetensors", lambda old: old[:-1], "damaged"),
        ("weights.safetensors", lambda old: b"", "damaged"),
        ("weights.safetensors", lambda old: save({}), "conv_weight is missing"),
        ("weights.safetensors", with_tensors(fc_bias=torch.zeros(4)), r"float32 \[4\].* int16 \[4\]"),
        ("weights.safetensors", with_tensors(fc_bias=torch.zeros(5).short()), r"fc_bias is int16 \[5\]"),
    ],
)
def test_damage_is_named_in_one_line(folder, name, damage, cause):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(InputError, match=rf"\A.*{name}: .*{cause}.*\Z"):
        load_model(folder)


@pytest.mark.parametrize("name", ["config.json", "weights.safetensors"])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"{name}: No such file"):
        load_model(folder)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="absent: no such model folder"):
        load_model(tmp_path / "absent")


def test_saving_keeps_the_users_files(other_model, folder):
    (folder / "notes.txt").write_text("mine")
    save_model(other_model, folder)
    assert contents(load_model(folder)) == contents(other_model)
    assert (folder / "notes.txt").read_text() == "mine"


def test_saving_does_not_overwrite_another_programs_config(model, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(InputError, match="belongs to something else"):
        save_model(model, tmp_path)
    assert "bert" in (tmp_path / "config.json").read_text()


def test_saving_onto_a_file_is_refused(model, folder):
    with pytest.raises(InputError, match="cannot save there"):
        save_model(model, folder / "config.json")


@pytest.mark.parametrize(
    ("method", "call", "committed"),
    [
        ("write_bytes", 0, False),
        ("write_bytes", 1, False),
        ("rename", 0, False),
        ("replace", 0, True),
        ("replace", 1, True),
        ("rmdir", 0, True),
    ],
)
def test_an_interrupted_save_leaves_one_whole_model(model, other_model, folder, method, call, committed):
    real, calls = getattr(Path, method), itertools.count()

    def interrupted(*args):
        if next(calls) == call:
            raise KeyboardInterrupt
        return real(*args)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, method, interrupted)
        save_model(other_model, folder)
    assert contents(load_model(folder)) == contents(other_model if committed else model)

    save_model(model, folder)
    assert contents(load_model(folder)) == contents(model)
    assert names(folder) == ["config.json", "weights.safetensors"]
