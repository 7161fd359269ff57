"""The ways in which a simulation can pass without having checked anything."""

import os
import subprocess
import sys
import textwrap
from dataclasses import replace

import pytest

from cee_model.errors import InputError
from cee_tb.toolchain import runner, tools
from cee_tb.toolchain.build import Build, BuildError

RTL = """
`include "offset.svh"
module constant #(parameter int VALUE = 1) (input logic [15:0] mood, output logic [7:0] q);
  assign q = 8'(VALUE + `OFFSET);
  always @(posedge mood[0]) if (mood == 16'hbad1) $error("the RTL objects");
endmodule
"""
HEADER = "import cocotb\nfrom cocotb.triggers import Timer\nfrom cee_tb.toolchain.settings import settings\n"
READS_VALUE = """
    @cocotb.test()
    async def reads_value(dut):
        await Timer(1, "ns")
        assert dut.q.value == settings()["q"]
"""


@pytest.fixture
def build(simulator, tmp_path):
    (tmp_path / "rtl").mkdir()
    (tmp_path / "rtl/constant.sv").write_text(RTL)
    (tmp_path / "rtl/offset.svh").write_text("`define OFFSET 0\n")
    return Build(simulator, "constant", rtl=tmp_path / "rtl")


@pytest.fixture
def run(tmp_path, tmp_path_factory):
    def run(build, tests=READS_VALUE, q=1, **options):
        bench = tmp_path / "a_bench.py"
        bench.write_text(HEADER + textwrap.dedent(tests))
        return runner.run(build, bench, tmp_path_factory.mktemp("run"), settings={"q": q}, **options)

    return run


def test_a_right_value_passes_and_a_wrong_one_fails(build, run):
    assert run(build) == ["reads_value"]
    with pytest.raises(runner.SimulationError, match="reads_value"):
        run(build, q=2)


def test_a_test_that_cannot_start_fails(build, run):
    with pytest.raises(runner.SimulationError, match="needs_more"):
        run(build, READS_VALUE + "\n    @cocotb.test()\n    async def needs_more(dut, missing): pass")


def test_a_filter_that_matches_nothing_fails(build, run):
    with pytest.raises(runner.SimulationError, match=r"no test ran|no results"):
        run(build, only="nothing_has_this_name")


def test_only_skipped_tests_fail(build, run):
    with pytest.raises(runner.SimulationError, match="no test ran"):
        run(build, READS_VALUE.replace("test()", "test(skip=True)"))


def test_a_changed_parameter_or_include_is_rebuilt(build, run):
    first = build.product()
    built_at = first.stat().st_mtime_ns
    assert build.product().stat().st_mtime_ns == built_at
    assert run(replace(build, parameters={"VALUE": 5}), q=5)
    (build.rtl / "offset.svh").write_text("`define OFFSET 10\n")
    assert run(build, q=11)


def test_a_truncated_build_is_rebuilt(build, run):
    (build.rtl / "offset.svh").write_text("`define OFFSET 20\n")  # no other test runs this build
    os.truncate(build.product(), 100)
    assert run(build, q=21)


@pytest.mark.only("icarus")
def test_a_python_with_no_shared_library_is_told_what_to_install(build, run, monkeypatch):
    monkeypatch.setattr(tools, "find_libpython", lambda: None)
    with pytest.raises(InputError, match=r"apt install libpython3\.\d+"):
        run(build)


def test_another_tool_version_is_rebuilt(build, monkeypatch):
    first = build.product()
    monkeypatch.setattr(tools, "require", lambda name: "99.0")
    assert build.product() != first


def test_a_misspelt_parameter_fails(build):
    with pytest.raises(BuildError, match="VALEU"):
        replace(build, parameters={"VALEU": 5}).product()


def test_an_error_in_the_rtl_fails(build, run):
    complains = """
        @cocotb.test()
        async def complains(dut):
            for mood in (0, 0xBAD1, 0xBAD1):
                dut.mood.value = mood
                await Timer(1, "ns")
    """
    with pytest.raises(runner.SimulationError, match="the RTL objects"):
        run(build, complains)


def test_the_environment_does_not_override_the_run(build, run, monkeypatch, tmp_path):
    monkeypatch.setenv("CEE_BENCH_SETTINGS", '{"q": 99}')
    monkeypatch.setenv("COCOTB_TEST_FILTER", "reads_value")
    monkeypatch.setenv("COCOTB_RANDOM_SEED", "1234")
    monkeypatch.setenv("COCOTB_RESULTS_FILE", str(tmp_path / "elsewhere.xml"))
    monkeypatch.setenv("SIM", "questa")
    monkeypatch.setenv("COVERAGE", "1")
    seeded = "\n    SEED = cocotb.RANDOM_SEED\n    @cocotb.test()\n    async def seeded(dut): assert SEED == 7"
    seeded += ' and "COVERAGE" not in __import__("os").environ'
    assert run(build, READS_VALUE + seeded, seed=7) == ["reads_value", "seeded"]


def test_a_simulator_that_never_returns_times_out(build, run):
    with pytest.raises(runner.SimulationError, match="timed out"):
        run(build, "@cocotb.test()\nasync def spins(dut):\n    while True: pass", timeout=1)


@pytest.mark.only("icarus")
def test_runs_at_once_do_not_disturb_each_other(build, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", tools.environment()["PATH"])
    monkeypatch.setenv("CEE_CACHE", str(tmp_path / "cold-cache"))
    (tmp_path / "a_bench.py").write_text(HEADER + textwrap.dedent(READS_VALUE))
    program = """
        import sys, tempfile
        from pathlib import Path
        from cee_tb.toolchain import build, runner
        made = build.Build("icarus", "constant", {"VALUE": int(sys.argv[1])}, Path("rtl"))
        runner.run(made, Path("a_bench.py"), Path(tempfile.mkdtemp(dir=".")), settings={"q": int(sys.argv[2])})
    """
    command = [sys.executable, "-c", textwrap.dedent(program)]
    runs = [subprocess.Popen([*command, *pair], cwd=tmp_path) for pair in ("33", "33", "44", "34")]
    assert [run.wait() for run in runs] == [0, 0, 0, 1]
