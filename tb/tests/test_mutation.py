"""The mutation run, on a checkout of two toy blocks whose every mutant is understood."""

import json
import re
import subprocess
import sys
from argparse import Namespace

import pytest

from cee_cli.commands import mutate
from cee_host import design
from cee_model.errors import InputError
from cee_tb.signoff.mutation import cache, mutants, observer, trial
from cee_tb.signoff.mutation.blocks import discover
from cee_tb.signoff.mutation.equivalence import Proof, Solver
from cee_tb.signoff.mutation.report import BlockReport, Report
from cee_tb.signoff.mutation.run import run_all
from cee_tb.signoff.mutation.trial import Trial
from cee_tb.toolchain import runner, tools

STAGE = """\
module stage #(parameter int WIDTH = 1) (
    input logic clk, rst, s_valid, input logic [WIDTH-1:0] s_data,
    output logic m_valid, output logic [WIDTH-1:0] m_data, output logic parity
);
  always_ff @(posedge clk) m_valid <= s_valid && !rst;
  always_ff @(posedge clk) m_data <= s_valid ? s_data : ~s_data;
  inverter u_parity (.a(^s_data), .y(parity));
endmodule
"""
VALID_LINE, DATA_LINE, PARITY_LINE = 5, 6, 7
INVERTER = "module inverter (input logic a, output logic y);\n  assign y = !a;\nendmodule\n"
# It never looks at `parity`.
BENCH = """\
import random
import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge

PARAMETERS = {"narrow": {"WIDTH": 1}, "wide": {"WIDTH": 2}}
MUTATED = "wide"

@cocotb.test()
async def delays(dut):
    Clock(dut.clk, 10, "ns").start()
    await FallingEdge(dut.clk)
    for _ in range(100):
        dut.rst.value, dut.s_valid.value, dut.s_data.value = rst, valid, data = [*map(random.getrandbits, (1, 1, 2))]
        await FallingEdge(dut.clk)
        assert dut.m_valid.value == (valid and not rst)
        assert not dut.m_valid.value or dut.m_data.value == data
"""


@pytest.fixture
def benches(tmp_path, monkeypatch):
    """The toy checkout's tb/. Verdicts start empty; tools and builds are the usual ones."""
    for name, text in [("rtl/toy/stage.sv", STAGE), ("rtl/toy/inverter.sv", INVERTER), ("tb/toy/test_stage.py", BENCH)]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "cache").mkdir()
    for name in ("tools", "results", "ccache"):
        if (tools.cache_dir() / name).exists():
            (tmp_path / "cache" / name).symlink_to(tools.cache_dir() / name)
    monkeypatch.setenv("CEE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "tb"


@pytest.fixture
def netlist(benches, tmp_path_factory):
    return lambda seed=1: mutants.build(discover(benches, ["stage"])[0], tmp_path_factory.mktemp("netlist"), seed)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_gap_in_a_bench_leaves_survivors_until_it_is_closed(benches, tmp_path):
    report = run_all(benches, tmp_path / "out", 1, ["stage"])
    (block,) = report.blocks
    assert Report.model_validate_json((tmp_path / "out/mutation.json").read_text()) == report
    assert block.killed and block.equivalent
    assert block.killed + block.equivalent + len(block.survivors) == block.sampled
    assert {(mutant.file, mutant.line) for mutant in block.survivors} == {("rtl/toy/stage.sv", PARITY_LINE)}
    assert {mutant.reason for mutant in block.survivors} == {f"{Trial.PASSED}, and {Proof.DIFFERENT}"}

    assert run_all(benches, tmp_path / "out", 1, ["stage"]) == report
    assert not any((tmp_path / "out/mutation/stage" / step).exists() for step in ("trials", "proofs"))

    (benches / "toy/test_stage.py").write_text(BENCH + "        assert dut.parity.value == (data in (0, 3))\n")
    closed = run_all(benches, tmp_path / "out", 1, ["stage"])
    assert (closed.score, closed.equivalent) == (100, block.equivalent)


def test_a_failing_control_stops_the_run_and_is_not_remembered(benches, netlist, tmp_path):
    edit(benches / "toy/test_stage.py", "== data", "!= data")
    with pytest.raises(runner.SimulationError, match="stage fails its bench with no mutant"):
        run_all(benches, tmp_path / "out", 1, ["stage"])
    assert not cache.trials(netlist()).known and not (tmp_path / "out/mutation.json").exists()


def test_a_crash_is_not_a_kill(benches, netlist):
    mishaps = """\
    if dut.mutant.value == 1:
        import os; os._exit(1)
    if dut.mutant.value == 2:
        raise FileNotFoundError
    assert dut.mutant.value != 3
    return
"""
    edit(benches / "toy/test_stage.py", "    for _ in", mishaps + "    for _ in")
    assert trial.run(netlist(), [1, 2, 3, 4]) == {1: Trial.BROKEN, 2: Trial.BROKEN, 3: Trial.KILLED, 4: Trial.PASSED}


def test_rules_excuse_only_what_they_name(netlist, tmp_path, monkeypatch):
    def excused(rules):
        (tmp_path / "stage.svh").write_text(rules)
        built = netlist()
        solver = Solver(built)
        return {mutant for mutant in built.mutants if solver.prove(mutant.number) == Proof.EQUIVALENT}

    monkeypatch.setattr(observer, "RULES", tmp_path)
    plain = excused("")
    assert {mutant.line for mutant in plain} == {DATA_LINE}
    assert not excused("wire matters_m_data = 1;")
    assert {mutant.line for mutant in excused("wire matters_parity = 0;") - plain} == {PARITY_LINE}
    assert {mutant.line for mutant in excused("wire legal = s_data != 3;") - plain} <= {DATA_LINE, PARITY_LINE}
    assert VALID_LINE in {mutant.line for mutant in excused("wire legal = !s_valid;")}


def test_a_match_takes_the_same_outputs_and_the_same_next_state(netlist, tmp_path, monkeypatch):
    def matched(rules):
        (tmp_path / "stage.svh").write_text(rules)
        built = netlist()
        solver = Solver(built)
        found = [mutant for mutant in built.mutants if solver.matches(mutant.number)]
        assert all(solver.prove(mutant.number) == Proof.EQUIVALENT for mutant in found)
        return {mutant.line for mutant in found}

    monkeypatch.setattr(observer, "RULES", tmp_path)
    # The parity is only an output, and the other two lines only make the next state.
    assert not matched("")
    assert matched("wire matters_parity = 0;") == {PARITY_LINE}


def test_the_sample_is_repeatable_and_of_the_blocks_own_logic(netlist):
    first, second = netlist(), netlist()
    assert first.mutants == second.mutants and first.inputs["s_data"] == 2
    assert {mutant.file for mutant in first.mutants} == {"rtl/toy/stage.sv"}
    assert len({mutant.command for mutant in first.mutants}) == len(first.mutants) > 20


def test_another_seed_draws_another_sample(netlist):
    first, second = netlist(1), netlist(2)
    assert {mutant.command for mutant in first.mutants} != {mutant.command for mutant in second.mutants}
    cache.trials(first).add({1: Trial.KILLED})
    assert not cache.trials(second).known


def test_a_folder_stands_for_its_blocks():
    benches = design.RTL.with_name("tb")
    common = {path.stem for path in (design.RTL / "common").glob("*.sv") if not path.stem.endswith("_pkg")}
    assert {block.name for block in discover(benches, ["rtl/common/"])} == common
    assert sorted(block.name for block in discover(benches, ["common", "pe", "gate"])) == sorted([*common, "pe"])


def test_the_command_takes_a_seed_and_scores_each_folder(benches, monkeypatch, capsys):
    monkeypatch.chdir(benches.parent)
    assert not mutate.run(Namespace(blocks=["stage"], seed=7, json=False))
    assert re.search(r"of seed 7 .*\n  rtl/toy: [\d.]+% .*\nFAIL", capsys.readouterr().out)
    assert not mutate.run(Namespace(blocks=["stage"], seed=7, json=True))
    said = json.loads(capsys.readouterr().out)
    assert (said["passed"], said["seed"], said["folders"]) == (False, 7, {"toy": said["score"]})


def test_no_mutant_touches_the_clock(netlist, monkeypatch):
    monkeypatch.setattr(mutants, "_FLOOR", 1000)
    built = netlist()
    assert "-port CLK" in (built.folder / "candidates.ys").read_text()
    assert not any("-port CLK" in mutant.command for mutant in built.mutants)


def test_verdicts_follow_the_rtl_and_what_the_bench_imports(benches, netlist):
    helper, stranger = benches / "toy/helper.py", benches / "toy/stranger.py"
    helper.write_text("")
    edit(benches / "toy/test_stage.py", "import random", "import random\nif False: import helper")
    cache.trials(netlist()).add({1: Trial.KILLED})
    stranger.write_text("x = 1")
    assert cache.trials(netlist()).known == {1: Trial.KILLED}
    helper.write_text("x = 1")
    assert not cache.trials(netlist()).known
    helper.write_text("")
    edit(benches.parent / "rtl/toy/inverter.sv", "!a", "a")
    assert not cache.trials(netlist()).known


def test_bad_requests_are_refused(benches):
    with pytest.raises(InputError, match="inverter has no bench"):
        discover(benches)
    with pytest.raises(InputError, match="no module or folder named stag"):
        discover(benches, ["stag"])
    edit(benches / "toy/test_stage.py", 'MUTATED = "wide"', 'MUTATED = "tall"')
    with pytest.raises(InputError, match="no entry 'tall'"):
        discover(benches, ["stage"])


def test_an_output_is_qualified_by_its_own_streams_valid():
    outputs = ["m_valid", "m_data", "m_axi_arvalid", "m_axi_araddr", "m_axi_rready", "level"]
    found = [observer.qualifier(name, outputs) for name in outputs]
    assert found == ["1'b1", "m_valid", "1'b1", "m_axi_arvalid", "1'b1", "1'b1"]


def test_the_score_leaves_out_equivalent_mutants():
    block = BlockReport(name="a", folder="toy", sampled=12, killed=9, equivalent=2, survivors=[])
    assert (Report(seed=1, blocks=[block, block]).score, Report(seed=1, blocks=[]).score) == (90, 0)


@pytest.mark.parametrize(
    ("killed", "passed"),
    [
        ({"common": 100, "dgcnn": 98, "cnn": 50}, True),
        ({"common": 100, "dgcnn": 97, "cnn": 100}, False),
        ({"cnn": 98}, False),
    ],
)
def test_the_engines_score_neither_helps_nor_harms_the_others(killed, passed):
    rest = {"name": "a", "sampled": 100, "equivalent": 0, "survivors": []}
    report = Report(seed=1, blocks=[BlockReport(folder=name, killed=count, **rest) for name, count in killed.items()])
    assert report.scores == killed
    assert report.passed == passed


def test_the_report_imports_nothing_heavy():
    code = "import sys, cee_tb.signoff.mutation.report; sys.exit(bool({'torch', 'cocotb'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
