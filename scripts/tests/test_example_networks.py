"""The networks of scripts/export_networks.py, whole on the RTL. The pretrained ones are downloaded."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cee_host.cnn.engine import Engine
from cee_model.cnn.importer import load_onnx
from cee_model.cnn.inputs import Inputs

pytestmark = pytest.mark.signoff

CLEAR = 0.25  # a lead of the best score over the second
HALVES = ([0.5], [0.5])  # ViT's mean and deviation


@pytest.fixture
def exported(cee):
    def export(name):
        script = Path(__file__).parents[1] / "export_networks.py"
        subprocess.run([sys.executable, script, ".", name], check=True, stdout=subprocess.DEVNULL)
        return load_onnx(Path(f"{name}.onnx"))

    return export


@pytest.fixture
def simulated(cee, record_property):
    """On the default array, at batch 1, with the memory's default latency. Every layer must be bit-exact."""

    def simulate(name, *arguments):
        done = cee("cnn", f"{name}.onnx", *arguments, "--json")
        assert done.json, done.err
        assert done.json["bit_exact"], done.json["failure"]
        assert done.status == 0
        record_property("figures", {key: done.json[key] for key in ("cycles", "macs", "utilization", "worst_input")})
        return done.json

    return simulate


@pytest.fixture
def classified(exported, simulated):
    """Also holds the RTL's top class to the float network's, wherever that is clear of the second."""

    def classify(name, photographs="photographs/coffee.png", normal=()):
        floating = exported(name)
        options = [word for pair in zip(("--mean", "--std"), normal, strict=False) for word in (pair[0], *pair[1])]
        report, [port] = simulated(name, photographs, *options), floating.outputs
        scores = floating.run(Inputs([Path(photographs)], floating.inputs, *normal)[:])[port.tensor]
        best = scores.flatten(1).topk(2)
        clear = best.values[:, 0] - best.values[:, 1] > CLEAR
        assert 2 * clear.sum() > len(clear)
        assert np.array(report["top"])[clear.numpy(), 0].tolist() == best.indices[clear, 0].tolist()
        return report

    return classify


@pytest.mark.parametrize(("name", "busy"), [("resnet50", 0.9), ("mobilenetv2", 0.5), ("mobilenetv3", 0)])
def test_a_pretrained_network_keeps_its_classes_and_the_array_busy(classified, name, busy):
    assert classified(name, "photographs")["utilization"] >= busy


def test_vgg16_keeps_every_dsp_busy(classified):
    report = classified("vgg16")
    assert report["utilization"] >= 0.92
    assert report["macs"] / report["cycles"] / Engine.sized().dsps >= 1.38


def test_a_vision_transformer_keeps_its_class(classified):
    classified("vit", normal=HALVES)


@pytest.mark.parametrize(
    "name", ["squeezenet", "densenet121", "efficientnet_b0", "yolo_tiny", "unet", "tcn", "resnet18_720p"]
)
def test_a_network_runs_whole(exported, simulated, seed, name):
    floating = exported(name)
    dims = floating.inputs[0].dims
    np.save("noise.npy", np.random.default_rng(seed).normal(size=(1, *dims)).astype(np.float32))
    report = simulated(name, "photographs/coffee.png" if len(dims) == 3 else "noise.npy")
    assert report["macs"] == floating.macs
