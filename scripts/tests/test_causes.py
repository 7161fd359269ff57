"""A failure of `cee sim` or `cee cnn` leads to its cause: the stage, the time, the signal and the waves."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import pywellen

from cee_host.cnn.engine import Engine
from cee_model.cnn import integer
from cee_model.folder import SHIPPED, load_model
from cee_tb.checked.cnn import stages
from cee_tb.checked.cnn.explain import explain
from cee_tb.checked.cnn.job import CnnJob
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.checked.simulate import simulate
from cee_tb.kit.cnn import random_onnx
from cee_tb.kit.cnn.random_networks import KINDS, random_network
from cee_tb.kit.cnn.stimulus import every_feature
from cee_tb.kit.stimulus import corner_biased

LAYER_17 = ("mac_array", ".biases({LANES{bias}})", ".biases({LANES{bias + 16'(taps == 24'h%s) * 16'd4}})")

# Each stage, a piece of the RTL, and what replaces it.
DGCNN_FAULTS = {
    "the address of the memory read path": (
        "axi_reader",
        "{burst_word, 6'd0}",
        "{burst_word + (burst_count == 1), 6'd0}",
    ),
    "the memory read path": ("axi_reader", ".s_data(m_axi_rdata)", ".s_data(m_axi_rdata ^ 512'd64 << 400)"),
    "the token unpacker": (
        "accelerator",
        ".s_ready(tokens_take_word), .s_data(word)",
        ".s_ready(tokens_take_word), .s_data(~word)",
    ),
    "the token framer": ("token_framer", "'0 : s_axis_tdata", "'0 : s_axis_tdata ^ {last, 6'd0}"),
    "the wiring into the layer": ("layer_stack", ".s_data(g_link[n].data)", ".s_data(g_link[0].data)"),
    "the weight loader, or its wiring to this layer": ("layer_stack", ".taps(taps[n*24+:24])", ".taps(taps[0+:24])"),
    "the input-mapping buffer": ("input_mapping_buffer", "rst || (emit && last[0])", "rst"),
    "the MAC array": ("mac_array", "SUM'(shared >> 1)", "SUM'(shared >> 1) + SUM'(i == 3 && DILATION == 4) * 64"),
    "the input buffer": ("pe", "window_flags, centre})", "window_flags, left})"),
    "the sigmoid": ("sigmoid_lut", ".d(sigmoid)", ".d(sigmoid ^ 9'(i == 2) << 4)"),
    "the gate": ("gate", "8'd128", "8'd0"),
    "the wiring into the classifier": ("pipeline", ".s_flags(y_flags), .s_data(y)", ".s_flags(y_flags), .s_data(~y)"),
    "the classifier's weight memory": ("classifier", "ram[row_d]", "ram[row_q]"),
    "the weight loader": ("pipeline", ".biases(class_biases)", ".biases(~class_biases)"),
    "the dot products": (
        "dot_products",
        "g_level[level-1].g_node[2*i].sum_q +",
        "g_level[level-1].g_node[2*i].sum_q -",
    ),
    "the accumulator": ("classifier", "(dot_first ? '0 : totals_q", "(dot_last ? '0 : totals_q"),
    "the logits' rounding": ("classifier", ".SHIFT(FC_FRAC)", ".SHIFT(FC_FRAC - 1)"),
    "the argmax": ("argmax", "> $signed(low", "< $signed(low"),
    "the flags": ("classifier", ".s_tag({logits_flags, ", ".s_tag({logits_flags ^ 2'd1, "),
    "the result FIFO": ("pipeline", "{result_flags, best, logits}", "{result_flags, best, ~logits}"),
    "the result splitter": ("accelerator", "'(m_axis_tdata))", "'(m_axis_tdata) << 1)"),
    "the memory write path": ("axi_writer", ".s_data(s_data_word)", ".s_data(s_data_word ^ 512'd2)"),
}
CNN_FAULTS = {
    "the memory read path, for the weights": (
        "placer",
        "part_q, word};",
        "part_q, word ^ {target_q == 2 && !fetch_q, 6'd0}};",
    ),
    "the memory read path, for the input": (
        "loader",
        ".first(load.source)",
        ".first(load.source + (load.target == 0))",
    ),
    "the memory read path, for the operand": ("loader", "<= load.place;", "<= load.place + (load.target == 1);"),
    "the pass's descriptors": (
        "pass_sequencer",
        "setup <= pass_fields;",
        "setup <= pass_fields | 1'b1 << cnn_pkg::SETUP_BITS - 2;",
    ),
    "the input buffer": ("input_buffer", "{largest, 15'd0}", "{largest, 15'd999}"),
    "the array": ("dot_unit", "17'(xb) + 17'(wa)", "17'(xb) - 17'(wa)"),
    "the sum corrector": ("sum_corrector", "(calibrated ? zeros", "(1'b0 ? zeros"),
    "the row unit": ("row_unit", "UNIT_EXPONENT = 7", "UNIT_EXPONENT = 6"),
    "the scale selector": ("finisher", ".s_operands(operands)", ".s_operands(operands >> 16)"),
    "the rescaling": ("rescale", "<< align;", "<< align + 1;"),
    "the activation": ("activation", "ACTIVATION_LEAKY &&", "ACTIVATION_LEAKY ||"),
    "the mask of lanes": ("finisher", "y[i*32+:16] : '0", "y[i*32+:16] : '1"),
    "the result packer": ("result_packer", ".s_data(gathered)", ".s_data(gathered ^ 1'b1)"),
    "the memory write path": DGCNN_FAULTS["the memory write path"],
    "the address of the memory write path": (
        "cnn_datapath",
        ".jumps(what.output_jumps)",
        ".jumps(what.addend == 1 ? '0 : what.output_jumps)",
    ),
}


def by_stage(faults, *quick):
    return [pytest.param(stage, marks=[] if stage in quick else pytest.mark.signoff) for stage in faults]


@pytest.fixture
def dgcnn(live_job, edited_rtl, seed, tmp_path_factory):
    """Runs a small accelerator with a fault, and gives the report."""

    def run(edit, **options):
        _, folder, tokens = live_job(count=4, length=64, dilations=(1, 2, 4))
        given = {"top": "accelerator", "simulator": "icarus", "seed": seed, "rtl": edited_rtl(*edit)}
        return simulate(
            DgcnnJob(model=folder, input=tokens, lanes=4, **given | options), tmp_path_factory.mktemp("run")
        ).report

    return run


@pytest.fixture
def cnn(edited_rtl, seed, tmp_path):
    """The same for a small engine, on one image twice."""

    def run(edit, **options):
        rng = np.random.default_rng(seed)
        network = every_feature(rng, 6)
        np.save(tmp_path / "x.npy", corner_biased(rng, (1, *network.inputs[0].shape)).short().repeat(2, 1, 1, 1))
        given = {"simulator": "icarus", "seed": seed, "rtl": edited_rtl(*edit)}
        job = CnnJob(network=network, input=tmp_path / "x.npy", engine=Engine.sized(2, 4), **given | options)
        return simulate(job, tmp_path).report

    return run


@pytest.mark.parametrize("stage", by_stage(DGCNN_FAULTS, "the input-mapping buffer", "the memory write path"))
def test_a_fault_in_the_dgcnn_names_its_stage(dgcnn, stage):
    report = dgcnn(DGCNN_FAULTS[stage], stall=0.3)
    assert f"The first wrong stage is {stage} (" in report.failure()


@pytest.mark.parametrize("stage", by_stage(CNN_FAULTS, "the row unit", "the address of the memory write path"))
def test_a_fault_in_the_cnn_engine_names_its_stage(cnn, stage):
    report = cnn(CNN_FAULTS[stage], stall=0.3, batch=2)
    assert f"The first wrong stage is {stage} (" in report.failure()


def test_each_fault_still_has_its_place_in_the_rtl(edited_rtl):
    """Most of them are planted only by the sign-off."""
    for module, old, _ in (*DGCNN_FAULTS.values(), *CNN_FAULTS.values()):
        edited_rtl(module, old, old)


@pytest.mark.parametrize(
    ("engine", "side"),
    [
        (Engine(2, 4, 32, 16, 8), 2),
        *(
            pytest.param(engine, 4, marks=pytest.mark.signoff)
            for engine in (Engine(2, 8, 64, 32, 8), Engine.sized(4, 4), Engine(8, 64, 32, 32, 8))
        ),
    ],
    ids=["2x4", "2x8", "4x4", "8x64"],
)
def test_no_stage_that_is_right_is_blamed(edited_rtl, seed, tmp_path, monkeypatch, engine, side):
    """Only the last pass goes wrong, after its last stage. A value of every layer is then watched."""
    drawn, rng, watch, unsampled = (
        random_network(seed, engine, side=side, tiles=2),
        np.random.default_rng(seed),
        stages.watch,
        set(),
    )

    def noted(number, tap):
        unsampled.add((number, tap.signal))
        return replace(tap, expected=lambda beat: unsampled.discard((number, tap.signal)) or tap.expected(beat))

    def watch_every_layer(program, inputs, wrong):
        taps = []
        for index, layer in enumerate(program.network.layers):
            place = rng.integers((len(inputs[0]), *layer.shape)).tolist()
            other = {"layer": index, **dict(zip(("slot", "channel", "row", "column"), place, strict=True))}
            taps += [noted(index, tap) for tap in watch(program, inputs, wrong.model_copy(update=other)).taps]
        return replace(watch(program, inputs, wrong), taps=taps)

    monkeypatch.setattr(stages, "watch", watch_every_layer)
    np.save(tmp_path / "x.npy", drawn.rows)
    options = {"simulator": "icarus" if engine.cu_num < 64 else "verilator", "seed": seed, "token_major": side > 2}
    job = CnnJob(network=drawn.network, input=tmp_path / "x.npy", engine=engine, batch=2, memory_latency=2, **options)
    last = len(job.programs[2].passes) - 1
    rtl = edited_rtl(
        "cnn_engine", "m_axi_wstrb = '1;", f"m_axi_wstrb = u_pass_sequencer.passes_done == {last} ? '0 : '1;"
    )
    assert "lost or overwritten" in simulate(replace(job, rtl=rtl), tmp_path).report.failure()
    assert not unsampled


def test_the_inputs_in_a_message_give_its_sum(seed):
    """Wherever there are few enough for the message to list them all."""
    network, inputs = random_network(seed, Engine.sized(2, 2), KINDS * 12, side=3, tiles=1)
    tensors, rng, checked = integer.run(network, inputs), np.random.default_rng(seed), set()
    for layer in network.layers:
        at = tuple(rng.integers(tensors[layer.name].shape).tolist())
        text, kind = explain(layer, tensors, at), layer.name.rstrip("0123456789")
        assert f"and {tensors[layer.name][at]} after the activation" in text
        if (found := re.search(r"the bias (\S+) the sum is (\S+),", text)) and " more" not in text:
            lists = [json.loads(each) for each in re.findall(r"\[.*?\]|(?<=selects )-?\d+", text)] or [0]
            terms = np.prod(lists, 0)
            assert int(found[2]) - int(found[1]) == (terms.max() if kind == "max" else terms.sum()), text
            checked.add(kind)
    assert checked >= {"dense", "grouped", "depthwise", "max", "sum", "select", "keys", "values"}


def test_rtl_that_lacks_a_watched_signal_still_names_the_layer(dgcnn, edited_rtl):
    edited_rtl("pe", "u_mac_array", "u_renamed")
    report = dgcnn(DGCNN_FAULTS["the gate"])
    assert (report.first_mismatch.layer, report.first_mismatch.cause) == (0, None)
    assert "No stage can be named" in report.failure() and "u_mac_array" in report.failure()


def recorded(path):
    waves = pywellen.Waveform(path)
    assert (waves.timescale.factor, waves.timescale.unit.to_exponent()) == (1, -9)
    return {each.full_name: each for each in waves.all_vars()}


def replayed(cee, *arguments):
    """Fails, replays with waves, and checks them against the message. Gives the cause and the waves' signals."""
    first = cee(*arguments)
    again = cee(*shlex.split(first.out.partition("Replay")[2])[1:], "--json")
    wrong = again.json["first_mismatch"]
    cause, (high, low) = wrong["cause"], wrong["cause"]["bits"]
    assert (first.status, again.status) == (1, 1)
    for said in (
        f"At {cause['time_ns']} ns it gives {cause['actual']} ",
        cause["signal"],
        wrong["inputs"].split("\n")[0],
    ):
        assert said in first.out

    signals = recorded(again.json["waves"])
    value = int(signals[cause["signal"]].signal.value_at(cause["time_ns"])) >> low
    assert value % (2 << high - low) == cause["actual"] % (2 << high - low) and cause["actual"] != cause["expected"]
    assert Path(again.json["waves"]).stat().st_size < 5e6

    view = Path(again.json["waves_view"]).read_text()
    shown = set(re.findall(r"(\w+_harness\.\S+?)(?:\[\d+:0\])?(?:\s|$)", view))
    assert cause["signal"] in shown and shown <= signals.keys()
    assert re.search(rf"^\*\S+ {cause['time_ns']} ", view, re.MULTILINE)
    return wrong, signals


def holds_only_layer_17(wrong, signals):
    assert (wrong["layer"], wrong["cause"]["block"]) == (17, "mac_array")
    assert all(".g_layer[17]." in name or ".g_link[18]." in name for name in signals)


def fault_in_layer_17(edited_rtl, model):
    """Only that layer has these taps."""
    module, old, new = LAYER_17
    return edited_rtl(module, old, new % model.conv_weight[17].numpy()[::-1].tobytes().hex())


def test_the_waves_show_the_wrong_value_of_a_layer(cee, live_job, edited_rtl, simulator):
    model, folder, tokens = live_job(count=3, length=8, dilations=(1, 2, 4) * 6 + (1,))
    options = ["--model", folder, "--input", tokens, "--lanes", 2, "--rtl", fault_in_layer_17(edited_rtl, model)]
    holds_only_layer_17(*replayed(cee, "sim", "--sim", simulator, *options))


@pytest.mark.signoff
def test_the_waves_show_the_wrong_value_of_the_shipped_model(cee, edited_rtl):
    holds_only_layer_17(*replayed(cee, "sim", "--rtl", fault_in_layer_17(edited_rtl, load_model(SHIPPED))))


def test_the_waves_show_the_wrong_value_of_the_cnn_engine(cee, edited_rtl, simulator):
    np.save("x.npy", random_onnx.random_network(3, Path("net.onnx"), 4))
    options = ["--vec", 2, "--cu", 4, "--rtl", edited_rtl(*CNN_FAULTS["the array"]), "--dump", "out.npz"]
    wrong, signals = replayed(cee, "cnn", "net.onnx", "x.npy", "--sim", simulator, *options)
    assert wrong["cause"]["stage"] == "the array"
    assert not [name for name in signals if ".u_scanner." in name or ".u_job_registers." in name]
    dumped = np.load("out.npz")[f"layer{wrong['layer']}"]
    assert dumped[wrong["image"], wrong["channel"], wrong["row"], wrong["column"]] == wrong["actual"]


def test_a_passing_run_records_the_whole_design(cee, vectors, simulator):
    done = cee(
        "sim",
        "--sim",
        simulator,
        "--model",
        vectors / "ties",
        "--input",
        vectors / "ties/input.npy",
        "--lanes",
        1,
        "--waves",
        "--json",
    )
    signals = recorded(done.json["waves"])
    results = signals["accelerator_harness.u_accelerator.u_pipeline.u_classifier.m_valid"].tv
    assert done.status == 0 and sum(value == 1 for _, value in results) > done.json["tokens"]


@pytest.mark.parametrize(("mover", "signal"), [("axi_reader", "m_axi_araddr"), ("axi_writer", "m_axi_awaddr")])
@pytest.mark.parametrize("size", ["small", pytest.param("shipped", marks=pytest.mark.signoff)])
def test_a_default_run_meets_a_last_burst_of_one_word(cee, edited_rtl, live_job, mover, signal, size):
    """A burst of one word that is not its buffer's first can only be its last."""
    flag = "  logic armed_q;\n  always_ff @(posedge clk) armed_q <= !rst && (armed_q || issue);\n"
    edited_rtl(mover, "  assign issue =", flag + "  assign issue =")
    rtl = edited_rtl(mover, "{burst_word, 6'd0}", "{burst_word + (armed_q && burst_count == 1), 6'd0}")
    _, folder, tokens = live_job(count=1, length=256, dilations=(1,))
    small = ["--sim", "icarus", "--model", folder, "--input", tokens, "--lanes", 4]
    done = cee("sim", "--rtl", rtl, *(small if size == "small" else []))
    assert done.status == 1 and signal in done.out


def test_a_broken_rule_is_recorded_up_to_its_moment(cee, live_job, edited_rtl, simulator):
    _, folder, tokens = live_job(count=40, length=8, dilations=(1,))
    rtl = edited_rtl("axi_writer", "beats_q == SIZE'(2)", "beats_q == SIZE'(2) || beats_q == SIZE'(10)")
    done = cee(
        "sim", "--sim", simulator, "--model", folder, "--input", tokens, "--lanes", 1, "--rtl", rtl, "--waves", "--json"
    )
    moment = int(re.findall(r"at (\d+) ns, m_axi_wlast is wrong", done.json["error"])[0])
    last = recorded(done.json["waves"])["accelerator_harness.u_accelerator.m_axi_wlast"]
    assert done.status == 1 and last.signal.value_at(moment - 5) == 1
    assert next(iter(last.tv))[0] >= moment - 1000 > 0


def test_addresses_and_sizes_follow_the_seed_and_the_cycles_do_not(live_job, tmp_path_factory):
    _, folder, tokens = live_job(count=8, length=64, dilations=(1,))
    jobs = (
        DgcnnJob(model=folder, input=tokens, lanes=4, top="accelerator", simulator="icarus", seed=n) for n in (1, 2)
    )
    one, two = (simulate(job, tmp_path_factory.mktemp("run")).report for job in jobs)
    assert one.passed and one.model_dump() == two.model_dump()
    assert len(one.launch.items) != len(two.launch.items)
    assert all(a // 4096 != b // 4096 for a, b in zip(one.launch.addresses, two.launch.addresses, strict=True))


def only_the_first_job_writes(engine):
    later = """  logic later = 0, wrote = 0;
  always @(posedge clk) if (!rst) {later, wrote} <= {later || wrote && irq, wrote || m_axi_wvalid};
"""
    return engine, "  assign m_axi_wstrb = '1;", later + "  assign m_axi_wstrb = later ? '0 : '1;"


def test_an_earlier_image_cannot_stand_in_for_a_missing_write(cnn):
    wrong = cnn(only_the_first_job_writes("cnn_engine")).first_mismatch
    assert (wrong.layer, wrong.image, wrong.actual) == (0, 1, 0x5555)


def test_an_earlier_result_cannot_stand_in_for_a_missing_write(dgcnn):
    report = dgcnn(only_the_first_job_writes("accelerator"))
    assert (report.first_mismatch.layer, report.first_mismatch.actual) == (3, 0x5555)
    assert "lost or overwritten" in report.failure()
