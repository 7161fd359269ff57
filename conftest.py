"""Fixtures of the regression.

A bench file, test_<block>.py, runs on both simulators: once for each entry of its PARAMETERS, and once for each set
of parameters that the default builds give <block>. Its SIMULATOR_OF may keep an entry to one simulator.
"""

import json
import os
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from cee_host import design
from cee_model.config import Config
from cee_model.folder import save_model
from cee_model.text import TextModel, save_text_model
from cee_model.text.adapter import Adapter
from cee_model.text.encoder import Encoder
from cee_model.text.front_end import AdapterShape, FrontEnd
from cee_model.text.labels import Labels
from cee_tb.checked.dgcnn.job import DgcnnJob
from cee_tb.checked.simulate import simulate
from cee_tb.kit import shipped, stimulus
from cee_tb.toolchain import runner
from cee_tb.toolchain.build import Build

torch.set_num_threads(1)  # the tests share the cores

ROOT = Path(__file__).parent
SIMULATORS = ["verilator", "icarus"]
# `make test` runs the shipped sets on Verilator, except those of these blocks. `make signoff` runs the rest.
COSTLY = {
    *("accelerator", "pipeline", "cnn_engine", "cnn_datapath"),  # whole engines, which other tests run at full size
    "delay_line",  # some thirty sets, each of which also runs inside the block that holds it
    # The CNN engine's blocks: some forty sets, which the checked runs of the default engine cover together.
    *("loop_nest", "strider", "range_walker", "descriptor_fetcher", "descriptor_queue", "pass_sequencer", "scanner"),
    *("buffer_ram", "gatherer", "input_buffer", "weight_router", "weight_row", "dot_unit", "convolver"),
    *("part_splitter", "channel_store", "sum_corrector", "scale_selector", "rescale", "table_reader", "activation"),
    *("line_evaluator", "row_reducer", "row_unit", "finisher", "result_packer"),
}
# At full size Icarus simulates about 100 cycles a second, so it would spend hours on the benches of these.
TOO_LARGE_FOR_ICARUS = {"accelerator", "pipeline", "layer_stack", "cnn_engine", "cnn_datapath"}


def pytest_addoption(parser):
    parser.addoption("--sim", choices=["verilator", "icarus"], help="run on this simulator only")
    parser.addoption("--seed", type=int, default=1, help="seeds every bench")
    parser.addoption("--rtl", type=Path, default=design.RTL, metavar="DIR", help="the block benches' copy of rtl/")
    parser.addoption("--waves", action="store_true", help="keep FST files under build/waves/")
    parser.addoption("--coverage", type=Path, metavar="DIR", help="leave the block benches' RTL coverage here")


def pytest_collection_modifyitems(config, items):
    """Leaves out the sign-off's tests, unless `-m` asks for them or one is named in full, as a replay names it."""
    if "signoff" in config.getoption("markexpr"):
        return
    named = {argument.partition("::")[2] for argument in config.args}
    deferred = [item for item in items if item.get_closest_marker("signoff") and item.name not in named]
    items[:] = [item for item in items if item not in deferred]
    config.hook.pytest_deselected(items=deferred)
    if (coverage := config.getoption("coverage")) and os.environ.get("PYTEST_XDIST_WORKER", "gw0") == "gw0":
        coverage.mkdir(parents=True, exist_ok=True)
        (coverage / "deferred.json").write_text(json.dumps([item.nodeid for item in deferred]))


def pytest_generate_tests(metafunc):
    chosen = any("simulator" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    if "simulator" not in metafunc.fixturenames or chosen:
        return
    only, asked = metafunc.definition.get_closest_marker("only"), metafunc.config.getoption("sim")
    simulators = [name for name in (only.args if only else SIMULATORS) if asked in (None, name)]
    if "parameters" not in metafunc.fixturenames:
        metafunc.parametrize("simulator", simulators)
        return
    block, own = block_of(metafunc.definition.path), metafunc.module.PARAMETERS
    full = {name: given for name, given in shipped.parameter_sets().get(block, {}).items() if given not in own.values()}
    cases, kept_to = [], getattr(metafunc.module, "SIMULATOR_OF", {})
    for simulator in simulators:
        for name, given in (own if simulator == "icarus" and block in TOO_LARGE_FOR_ICARUS else own | full).items():
            slow = name in full and (simulator == "icarus" or block in COSTLY)
            if kept_to.get(name, simulator) == simulator:
                marks = [pytest.mark.signoff] * slow
                cases.append(pytest.param(simulator, given, id=f"{simulator}-{name}", marks=marks))
    metafunc.parametrize(("simulator", "parameters"), cases)


def block_of(bench):
    return bench.stem.removeprefix("test_")


def run_block(build, bench, folder, seed):
    """`runner.run`, with the block and its parameters at the head of a failure's message."""
    try:
        return runner.run(build, bench, folder, seed=seed)
    except runner.SimulationError as error:
        given = ", ".join(f"{name}={value}" for name, value in build.parameters.items())
        raise runner.SimulationError(f"{build.top} #({given}) fails its bench: {error}") from None


@pytest.fixture
def seed(request):
    return request.config.getoption("seed")


@pytest.fixture
def vectors():
    return ROOT / "vectors"


@pytest.fixture
def run_bench(request, simulator, parameters, seed, tmp_path, record_property):
    """Runs the cocotb tests of the calling file, test_<block>.py, on <block>."""
    waves, rtl = request.config.getoption("waves"), request.config.getoption("rtl").absolute()
    # Counting coverage at full width makes a run several times as long, so only the bench's own sets count it.
    measured = simulator == "verilator" and parameters in request.module.PARAMETERS.values()
    coverage = measured and request.config.getoption("coverage")
    build = Build(simulator, block_of(request.path), parameters, rtl, waves, coverage=bool(coverage))

    def run():
        try:
            for name in run_block(build, request.path, tmp_path, seed):
                record_property("scenario", name)
            for data in tmp_path.glob("coverage.*") if coverage else []:
                coverage.mkdir(parents=True, exist_ok=True)
                shutil.move(data, coverage / f"{request.node.name}{data.suffix}")
        except runner.SimulationError as error:
            test = f"{os.path.relpath(request.path)}::{request.node.name}"
            replay = [".venv/bin/pytest", test, f"--seed={seed}", *[f"--rtl={rtl}"] * (rtl != design.RTL), "--waves"]
            pytest.fail(f"{error}\nReplay: {shlex.join(replay)}", pytrace=False)
        finally:
            if waves:
                Path("build/waves").mkdir(parents=True, exist_ok=True)
                shutil.move(runner.waves_file(build, tmp_path), f"build/waves/{request.node.name}.fst")

    return run


@pytest.fixture
def edited_rtl(tmp_path):
    """Makes a copy of rtl/ in which one piece of text, in one module, is replaced."""

    def edit(module, old, new):
        copy = tmp_path / "rtl"
        if not copy.exists():
            shutil.copytree(design.RTL, copy)
        path = design.modules(copy)[module]
        text = path.read_text()
        assert text.count(old) == 1, f"{module} holds {old!r} {text.count(old)} times"
        path.write_text(text.replace(old, new))
        return copy

    return edit


@pytest.fixture
def catch_bug(edited_rtl, seed, tmp_path_factory):
    """Plants a bug in a block, and runs its bench on each shipped set until one fails. Returns that failure's message.

    `inside` names the module to edit, if that is a part of the block. `only` names one set, to save builds.
    """

    def catch(block, old, new, inside=None, only=None):
        rtl, sets = edited_rtl(inside or block, old, new), shipped.parameter_sets()[block]
        [bench] = ROOT.glob(f"tb/*/test_{block}.py")
        for parameters in [sets[only]] if only else sets.values():
            try:
                run_block(Build("verilator", block, parameters, rtl), bench, tmp_path_factory.mktemp(block), seed)
            except runner.SimulationError as error:
                assert str(error).startswith(f"{block} #(") and "test(s) failed" in str(error), error
                return str(error)
        return pytest.fail(f"the bench of {block} passes with {new!r} in place of {old!r}", pytrace=False)

    return catch


@pytest.fixture
def live_job(tmp_path, seed):
    """Saves a random live model and tokens for it. Returns the model, its folder and the tokens' file."""

    def make(count, **shape):
        rng = np.random.default_rng(seed)
        defaults = {"gate": "highway", "data_frac": 8, "weight_frac": 6, "fc_frac": 8, "classes": 3}
        model = stimulus.live_model(rng, Config(**defaults | shape))
        save_model(model, tmp_path / "model")
        np.save(tmp_path / "tokens.npy", stimulus.live_tokens(rng, model.config, count))
        return model, tmp_path / "model", tmp_path / "tokens.npy"

    return make


@pytest.fixture
def check(simulator, seed, tmp_path_factory):
    """Runs a checked job of the DGCNN, which must pass."""

    def run(model, tokens, lanes, **options):
        job = DgcnnJob(model=model, input=tokens, lanes=lanes, simulator=simulator, seed=seed, **options)
        done = simulate(job, tmp_path_factory.mktemp("run"))
        if not done.report.passed:
            pytest.fail(f"{done.report.failure()}\nReplay: {job.replay_command()}", pytrace=False)
        return done

    return run


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of a random BERT, 12 wide, that sees 14 characters at once."""
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    torch.manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"甲乙丙丁公司收购质押了股份。ab12", "ab", "12"]
    sizes = {"hidden_size": 12, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(words), max_position_embeddings=16, initializer_range=0.2, **sizes)
    folder = tmp_path_factory.mktemp("bert")
    BertForMaskedLM(config).save_pretrained(folder)
    BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(folder)
    return folder


@pytest.fixture
def random_reader(tiny_bert, tmp_path):
    """Puts a network behind a new encoder, in which no bias is 0 and no gain is 1, with a trained adapter."""
    import transformers

    def make(network, kind="Bert", **settings):
        tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert)
        sizes = {"hidden_size": 24, "intermediate_size": 20, "num_hidden_layers": 2, "num_attention_heads": 3}
        sizes |= {"vocab_size": len(tokenizer), "max_position_embeddings": 16, **settings}
        bert = getattr(transformers, f"{kind}Model")(getattr(transformers, f"{kind}Config")(**sizes))
        for weight in bert.parameters():
            weight.data += 0.2 * torch.randn_like(weight)
        for part in (bert, tokenizer):
            part.save_pretrained(tmp_path / "bert")
        name, shape = str(tmp_path / "bert"), AdapterShape(layers=1, rank=2)
        adapter = {key: 0.3 * torch.randn_like(x) for key, x in Adapter(Encoder(name), 1, 2).weights().items()}
        labels = Labels(types=("收购", "质押"), longest_trigger=4)
        length, width = network.config.length, bert.config.hidden_size
        front_end = FrontEnd(encoder=name, encoder_width=width, adapter=shape, labels=labels)
        projection = torch.randn(length, width).half(), torch.randn(length).half()
        return TextModel(network, front_end, *projection, torch.empty(0, length).half(), adapter)

    return make


@pytest.fixture
def live_reader(live_job, random_reader, seed, tmp_path):
    """Saves a random live model behind a calibrated encoder of one block. Returns it and its folder."""

    def make(length=32):
        torch.manual_seed(seed)
        network, *_ = live_job(count=1, length=length, dilations=(1, 2), classes=4)
        reader = random_reader(network, num_hidden_layers=1, hidden_size=8, num_attention_heads=2, intermediate_size=6)
        reader = replace(reader, encoder_peaks=reader.measure_encoder(["甲公司收购了乙。", "丙丁质押了股份"]))
        save_text_model(reader, tmp_path / "reader")
        return reader, tmp_path / "reader"

    return make
