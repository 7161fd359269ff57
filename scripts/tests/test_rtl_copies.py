"""`--rtl` checks what is in the user's copy, and nothing else."""

import shutil

import numpy as np
import onnx
import pytest

from cee_host import design
from cee_host.cnn.engine import constant

NETWORK = """
<ir_version: 9, opset_import: ["": 19]>
net (float[1, 2, 3, 4] x) => (float[1, 1, 3, 4] y) <float[1, 2, 1, 1] w = {0.5, -0.25}> {
  sums = Conv(x, w)
  y = Relu(sums)
}
"""


@pytest.fixture
def cnn(cee):
    onnx.save(onnx.parser.parse_model(NETWORK), "net.onnx")
    np.save("x.npy", np.random.default_rng(1).normal(size=(1, 2, 3, 4)).astype(np.float32))
    return ["cnn", "net.onnx", "x.npy", "--vec", 2, "--cu", 2, "--sim", "icarus"]


@pytest.mark.parametrize("command", ["sim", "cnn", "synth", "lint"])
def test_a_module_that_is_there_twice_is_refused(refused, cnn, vectors, edited_rtl, command):
    rtl = edited_rtl("argmax", "endmodule", "initial $fatal; endmodule")
    (rtl / "old").mkdir()
    shutil.copy(design.modules(design.RTL)["argmax"], rtl / "old")
    model = vectors / "input-gate"
    words = {"sim": ["sim", "--model", model, "--input", model / "input.npy"], "cnn": cnn}.get(command, [command])
    said = refused(*words, "--rtl", rtl)
    assert str(rtl / "dgcnn/argmax.sv") in said and str(rtl / "old/argmax.sv") in said


def test_the_copys_descriptor_layout_is_used(cee, cnn, edited_rtl):
    edited_rtl("cnn_pkg", "8'hC5", "8'd77")
    edited_rtl("cnn_pkg", "logic [16:0]     low;", "")
    edited_rtl("cnn_pkg", "} setup_t;", "logic [2:0] spare; logic [16:0] low; } setup_t;")
    bits = constant("SETUP_BITS")
    rtl = edited_rtl("cnn_pkg", f"SETUP_BITS = {bits}", f"SETUP_BITS = {bits + 3}")
    assert cee(*cnn, "--rtl", rtl, "--json").json["passed"]


def test_a_copy_that_lacks_a_stage_count_is_refused(refused, vectors, edited_rtl):
    rtl, model = edited_rtl("dgcnn_pkg", "int MAC_STAGES", "int MAC_DEPTH"), vectors / "input-gate"
    assert "must declare MAC_STAGES" in refused("sim", "--model", model, "--input", model / "input.npy", "--rtl", rtl)
