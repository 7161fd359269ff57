"""Fixtures of the regression. A bench file runs on both simulators, once for each entry of its PARAMETERS."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from cee_model.config import Config
from cee_model.folder import save_model
from cee_tb import design, runner, stimulus
from cee_tb.build import Build
from cee_tb.bulk.job import Job
from cee_tb.bulk.simulate import simulate

torch.set_num_threads(1)  # the tests share the cores


def pytest_addoption(parser):
    parser.addoption("--sim", choices=["verilator", "icarus"], help="run on this simulator only")
    parser.addoption("--seed", type=int, default=1, help="seeds every bench")
    parser.addoption("--waves", action="store_true", help="keep FST files under build/waves/")
    parser.addoption("--coverage", type=Path, metavar="DIR", help="leave the block benches' RTL coverage here")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("signoff") and "signoff" not in config.getoption("markexpr"):
            item.add_marker(pytest.mark.skip(reason="runs in `make signoff`"))


def pytest_generate_tests(metafunc):
    chosen = any("simulator" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    if "simulator" in metafunc.fixturenames and not chosen:
        only, asked = metafunc.definition.get_closest_marker("only"), metafunc.config.getoption("sim")
        simulators = only.args if only else ["verilator", "icarus"]
        metafunc.parametrize("simulator", [name for name in simulators if asked in (None, name)])
    if "parameters" in metafunc.fixturenames:
        sets = metafunc.module.PARAMETERS
        metafunc.parametrize("parameters", sets.values(), ids=sets)


@pytest.fixture
def seed(request):
    return request.config.getoption("seed")


@pytest.fixture
def vectors():
    return Path(__file__).parent / "vectors"


@pytest.fixture
def run_bench(request, simulator, parameters, seed, tmp_path, record_property):
    """Runs the cocotb tests of the calling file, test_<block>.py, on <block>."""
    waves = request.config.getoption("waves")
    coverage = simulator == "verilator" and request.config.getoption("coverage")
    build = Build(simulator, request.path.stem.removeprefix("test_"), parameters, waves=waves, coverage=bool(coverage))

    def run():
        try:
            for name in runner.run(build, request.path, tmp_path, seed=seed):
                record_property("scenario", name)
            for data in tmp_path.glob("coverage.*") if coverage else []:
                coverage.mkdir(parents=True, exist_ok=True)
                shutil.move(data, coverage / f"{request.node.name}{data.suffix}")
        except runner.SimulationError as error:
            test = f"{os.path.relpath(request.path)}::{request.node.name}"
            pytest.fail(f"{error}\nReplay: .venv/bin/pytest '{test}' --seed {seed} --waves", pytrace=False)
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
    """Runs a bulk job, which must pass."""

    def run(model, tokens, lanes, **options):
        job = Job(model=model, input=tokens, lanes=lanes, simulator=simulator, seed=seed, **options)
        done = simulate(job, tmp_path_factory.mktemp("run"))
        if not done.report.passed:
            pytest.fail(f"{done.report.failure()}\nReplay: {job.replay_command()}", pytrace=False)
        return done

    return run
