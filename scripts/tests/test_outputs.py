"""No command writes over what it reads."""

import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from cee_cli import outputs
from cee_host import design
from cee_model.folder import SHIPPED

SIM = ["sim", "--model", "model", "--input", "tokens.npy", "--rtl", "rtl", "--dump"]
CNN = ["cnn", "net.onnx", "images", "--calibrate", "calibration.npy", "--rtl", "rtl", "--dump"]
SWEEP = ["sweep", "net.onnx", "--plot"]


@pytest.fixture(autouse=True)
def inputs(cee, vectors):
    shutil.copytree(vectors / "ties", "model")
    shutil.copytree(design.RTL, "rtl")
    shutil.copy("model/input.npy", "tokens.npy")
    network = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 17]> net (float[1,1,2,2] x) => (float[1,1,2,2] y) { y = Conv(x, w) }'
    )
    network.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((1, 1, 1, 1), np.float32), "w"))
    onnx.save(network, "net.onnx", save_as_external_data=True, location="net.data", size_threshold=0)
    np.save("calibration.npy", np.ones((1, 1, 2, 2), np.float32))
    Path("images").mkdir()
    Path("photo.png").write_bytes(b"a photo")
    Path("images/linked.png").symlink_to("../photo.png")
    Path("images/loop").symlink_to(".")
    Path("soft.npz").symlink_to("tokens.npy")
    Path("hard.npz").hardlink_to("tokens.npy")


@pytest.mark.parametrize(
    ("command", "victims"),
    [
        (SIM, ["tokens.npy", "soft.npz", "hard.npz", "model/weights.safetensors", "rtl/dgcnn/../dgcnn/pe.sv"]),
        (CNN, ["net.onnx", "net.data", "calibration.npy", "images/linked.png", "photo.png", "rtl/cnn/rescale.sv"]),
        (SWEEP, ["net.onnx", "net.data"]),
    ],
    ids=["sim", "cnn", "sweep"],
)
def test_an_input_is_not_overwritten(refused, command, victims):
    for victim in victims:
        before = Path(victim).read_bytes()
        assert "would overwrite the input" in refused(*command, victim)
        assert Path(victim).read_bytes() == before


def test_the_encoder_is_part_of_its_model(refused):
    config = Path(shutil.copytree(SHIPPED, "mine"), "config.json")
    config.write_bytes(config.read_bytes().replace(b"google-bert/bert-base-chinese", b"images"))
    assert "would overwrite the input mine" in refused("sim", "--model", "mine", "--dump", "images/linked.png")


def test_a_pipe_is_left_alone(refused):
    os.mkfifo("sigmoid.png")
    for command in (SIM, CNN, SWEEP):
        assert "a pipe" in refused(*command, "sigmoid.png")
    assert "a pipe" in refused("bench", "--plots", ".")
    assert Path("sigmoid.png").is_fifo()


def test_an_earlier_result_is_replaced_through_its_link():
    Path("earlier.npz").write_bytes(b"stale")
    link = Path("latest.npz")
    link.symlink_to("earlier.npz")
    outputs.check_writable(link, Path("net.onnx"), Path("images"), None)
    outputs.dump(link, logits=[1, 2])
    assert link.is_symlink()
    assert np.load("earlier.npz")["logits"].tolist() == [1, 2]
