from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from PIL import Image

from cee_host.cnn.engine import SIZES, Engine

SMALL = ["--vec", 2, "--cu", 4]
MODEL = ["--backend", "model"]


def save_network(last="Gemm"):
    """A convolution with ReLU and pooling, then five class scores."""
    rng = np.random.default_rng(1)
    weights = {"w": rng.normal(0, 0.3, (5, 3, 3, 3)), "fc": rng.normal(0, 0.3, (20, 5))}
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["a"], "features"),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("MaxPool", ["b"], ["c"], "pool", kernel_shape=[2, 2], strides=[2, 2]),
        helper.make_node("Flatten", ["c"], ["d"]),
        helper.make_node(last, ["d", "fc"][: 1 + (last == "Gemm")], ["y"], "scores\x1b[2J"),
    ]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", 3, 6, 6])
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["n", None])
    constants = [numpy_helper.from_array(values.astype(np.float32), name) for name, values in weights.items()]
    graph = helper.make_graph(nodes, "net", [x], [y], constants)
    onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)]), "net.onnx")


@pytest.fixture
def net(cee):
    save_network()
    np.save("x.npy", np.random.default_rng(2).normal(size=(3, 3, 6, 6)).astype(np.float32))
    return ["cnn", "net.onnx", "x.npy", *SMALL]


def test_the_report_and_the_dump_agree_with_onnx_runtime(cee, net):
    report = cee(*net, "--batch", 2, "--json", "--dump", "out.npz").json
    (exact,) = onnxruntime.InferenceSession("net.onnx").run(None, {"x": np.load("x.npy")})
    assert (report["passed"], report["mismatches"], report["macs"]) == (True, 0, 3 * (16 * 27 * 5 + 100))
    assert report["utilization"] == report["macs"] / (8 * report["cycles"])
    assert report["cycles"] == sum(layer["cycles"] for layer in report["layers"])
    assert [top[0] for top in report["top"]] == exact.argmax(1).tolist()
    output = np.load("out.npz")["output"]
    assert report["layers"][-1]["error"] == pytest.approx(np.linalg.norm(output - exact) / np.linalg.norm(exact), 0.01)
    assert report["layers"][-1]["error"] < 0.02


def test_the_model_backend_gives_what_the_rtl_does(cee, net):
    rtl, model = (
        cee(*net, "--batch", 2, "--json", "--backend", backend, "--dump", f"{backend}.npz").json
        for backend in ("rtl", "model")
    )
    assert (model["passed"], model["bit_exact"], model["backend"]) == (True, None, "model")
    assert model["cycles"] == pytest.approx(rtl["cycles"], rel=0.02)
    assert [model[key] for key in ("top", "macs", "worst_input")] == [
        rtl[key] for key in ("top", "macs", "worst_input")
    ]
    np.testing.assert_equal(dict(np.load("model.npz")), dict(np.load("rtl.npz")))


def test_labels_give_both_accuracies(cee):
    """The scores are the inputs, but the first two of image 0 are too close for int16 to tell apart."""
    save_linear(np.eye(6))
    scores = np.float32([[5, 5.00001, 3, 2, 1, 0], *[[5, 4, 3, 2, 1, 0]] * 3])
    np.save("x.npy", scores)
    Path("labels.txt").write_text("1\n0\n4\n5\n")
    command = ["cnn", "net.onnx", "x.npy", *MODEL, "--labels", "labels.txt"]
    report = cee(*command, "--json").json
    assert (report["float_accuracy"], report["integer_accuracy"]) == (0.5, 0.25)
    assert (report["float_top5_accuracy"], report["integer_top5_accuracy"]) == (0.75, 0.75)
    for expected in ("25.00% in integers, and 50.00% in floats", "(predicted)", "the RTL was not simulated"):
        assert expected in cee(*command).out


@pytest.mark.parametrize("backend", ["rtl", "model"])
def test_several_inputs_and_outputs_keep_their_names_and_layouts(cee, backend):
    """One input has its channels last, and the other is a sequence of tokens."""
    text = """<ir_version: 9, opset_import: ["": 19]>
        net (float[n,4,5,3] image, float[n,6,7] tokens) => (float[n,2,2,3] file, float[n,6,7] path) {
            first = Transpose<perm=[0,3,1,2]>(image)
            pooled = MaxPool<kernel_shape=[2,2], strides=[2,2]>(first)
            file = Transpose<perm=[0,2,3,1]>(pooled)
            path = Softmax(tokens)
        }"""
    onnx.save(onnx.parser.parse_model(text), "net.onnx")
    rng = np.random.default_rng(0)
    given = {"tokens": rng.standard_normal((3, 6, 7), "f"), "image": rng.standard_normal((3, 4, 5, 3), "f")}
    for name, values in given.items():
        np.save(name, values)
    command = ["cnn", "net.onnx", *(f"{name}={name}.npy" for name in given), *SMALL, "--backend", backend]
    assert cee(*command, "--batch", 2, "--dump", "out.npz").status == 0
    for name, exact in zip(("file", "path"), onnxruntime.InferenceSession("net.onnx").run(None, given), strict=True):
        np.testing.assert_allclose(np.load("out.npz")[name], exact, atol=0.001, strict=True)
    assert cee(*command, "--dump", "image.npy").status == 2


def test_an_image_with_other_calibration_data(cee, net):
    Image.fromarray(np.random.default_rng(3).integers(256, size=(9, 12, 3), dtype=np.uint8)).save("a.png")
    done = cee("cnn", "net.onnx", "a.png", *SMALL, "--calibrate", "x.npy", "--mean", 0, 0, 0, "--std", 0.01, 1, 1)
    assert done.status == 1
    for expected in (
        "features",
        "image 0 (a.png), first saturates in the input",
        "top classes",
        "values saturated",
        "3 of 3 layers bit-exact",
    ):
        assert expected in done.out
    assert "\x1b" not in done.out


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("dot_unit", "> $signed(sum", "< $signed(sum"), "layer 1 (pool), image 0, channel"),
        (
            ("pass_sequencer", "loads_done >= after_q", "loads_done >= after_q && passes_done == 0"),
            "hung in layer pool",
        ),
        (("rescale", "addend_4 <= ", "addend_4 <= 1'bx ^ "), "layer 0 (features), image 0, channel 0"),
        (("dispatcher", "{bad_q, judged_q})", "{1'b1, judged_q})"), "BAD_DESCRIPTOR in layer features"),
    ],
)
def test_a_planted_fault_names_its_layer(cee, net, edited_rtl, edit, message):
    done = cee(*net, "--sim", "icarus", "--rtl", edited_rtl(*edit))
    assert done.status == 1
    assert message in done.out
    assert "PASS" not in done.out


def save_linear(weight):
    """One fully connected layer, called `sum`."""
    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", size])
        for name, size in zip("xy", weight.shape, strict=True)
    )
    node, constant = (
        helper.make_node("Gemm", ["x", "w"], ["y"], "sum"),
        numpy_helper.from_array(np.float32(weight), "w"),
    )
    onnx.save(helper.make_model(helper.make_graph([node], "net", [x], [y], [constant])), "net.onnx")


def test_a_layer_that_saturates_fails_by_name(cee):
    save_linear(np.ones((64, 1)) * [0.5, 0.75, 1])
    np.save("calibration.npy", np.tile([[0.9, -0.7]], 32))
    np.save("x.npy", np.full((1, 64), 0.9))
    command = ["cnn", "net.onnx", "x.npy", *SMALL, "--calibrate", "calibration.npy"]
    done = cee(*command)
    assert done.status == 1
    assert "first saturates in layer 0 (sum)" in done.out.splitlines()[-1]
    report = cee(*command, "--json").json
    assert (report["passed"], report["bit_exact"], report["beyond_tolerance"]) == (False, True, 1)
    assert (report["saturated_inputs"], report["saturated"], report["layers"][0]["saturated"]) == (0, 3, 3)
    assert cee(*command, "--tolerance", report["worst_input"]["error"] + 0.01).status == 0


def test_an_outlier_fails_alone_and_by_name(cee, net):
    images = np.load("x.npy")
    images[1, 0, 0, 0] = -99999
    np.save("odd.npy", images)
    done = cee("cnn", "net.onnx", "odd.npy", *SMALL, "--json")
    assert (done.status, done.json["bit_exact"], done.json["beyond_tolerance"]) == (1, True, 1)
    assert [done.json["worst_input"]["name"]] == done.json["calibration_outliers"] == ["odd.npy[1]"]
    done = cee(*net, "--calibrate", "odd.npy", "--tolerance", 0.03)
    assert done.status == 0
    assert "left out of the calibration: odd.npy[1]" in done.out


def test_limits_are_checked_before_any_value_is_read(refused):
    save_linear(np.ones((40000, 1)) * 1e38)  # any run of it would overflow
    np.save("x.npy", np.full((1, 40000), np.nan))
    for command in (["cnn", "net.onnx", "x.npy"], ["sweep", "net.onnx"]):
        assert "layer sum: one output sums 40,000 products" in refused(*command)


def test_bad_input(refused, net):
    assert "array is not possible" in refused(*net, "--vec", 8)
    assert "batch" in refused(*net, "--batch", 0)
    assert "stall" in refused(*net, "--stall", 1)
    for tolerance in ("-0.1", "nan", "inf"):
        assert "tolerance" in refused(*net, "--tolerance", tolerance)
    Path("a.png").write_bytes(b"\x89PNG junk")
    assert "a.png" in refused("cnn", "net.onnx", "a.png")
    assert "need a simulation" in refused(*net, *MODEL, "--waves")
    Path("labels.txt").write_text("0\n1\n")
    assert "labels is 2" in refused(*net, "--labels", "labels.txt")
    assert "overwrite" in refused(*net, "--labels", "labels.txt", "--dump", "labels.txt")
    save_network(last="Hardmax")
    message = refused(*net)
    assert "Hardmax" in message and "scores" in message and "\x1b" not in message
    Path("net.onnx").write_bytes(b"junk")
    assert "net.onnx" in refused(*net)


def test_the_sweep_predicts_the_simulation(cee, net):
    arrays = cee("sweep", "net.onnx", "--batch", 3, "--json", "--plot", "sweep.png").json["arrays"]
    assert [(row["vec"], row["cu"]) for row in arrays] == list(SIZES)
    row, engine = arrays[SIZES.index((2, 4))], Engine.sized(2, 4)
    assert (row["dsps"], row["ram_bytes"]) == (engine.dsps, engine.ram_bytes)
    assert 3 * row["cycles_per_image"] == pytest.approx(cee(*net, "--batch", 3, "--json").json["cycles"], rel=0.02)
    assert Image.open("sweep.png").width > 500
