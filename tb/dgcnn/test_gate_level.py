"""The PE's own bench, on the PE's synthesized netlist."""

import re
import runpy
from pathlib import Path

import pytest

from cee_tb.signoff import netlist
from cee_tb.toolchain import runner
from cee_tb.toolchain.build import Build

# Icarus has X, so it also shows a netlist that relies on a register's power-up value.
pytestmark = [pytest.mark.signoff, pytest.mark.only("icarus")]

BENCH = Path(__file__).with_name("test_pe.py")
PE = runpy.run_path(str(BENCH))["PARAMETERS"]["highway"] | {"DILATION": 2}

# A pattern, and what replaces its first match.
FAULTS = {
    "dsp_subtracts": (r"\.ALUMODE\(4'h0\)", ".ALUMODE(4'h3)"),
    "carry_chain_cut": (r"\.CI\((?!1'h0)[^()]*\)", ".CI(1'h0)"),
}


@pytest.fixture
def run_netlist(simulator, seed, tmp_path):
    def run(gates, cells):
        (tmp_path / "netlist").mkdir()
        (tmp_path / "netlist" / "pe.v").write_text(gates + cells)
        build = Build(simulator, "pe", rtl=tmp_path / "netlist")
        return runner.run(build, BENCH, tmp_path, seed=seed, settings=PE)

    return run


def test_netlist_passes_the_pe_bench(run_netlist):
    gates, cells = netlist.synthesize("pe", PE)
    assert gates.count("DSP48E1") == 3 * PE["LANES"]
    assert "always" not in gates
    assert run_netlist(gates, cells) == ["one_layer"]


@pytest.mark.parametrize("fault", FAULTS)
def test_planted_fault_fails_the_pe_bench(fault, run_netlist):
    gates, cells = netlist.synthesize("pe", PE)
    faulty, planted = re.subn(*FAULTS[fault], gates, count=1)
    assert planted
    with pytest.raises(runner.SimulationError, match=r"beat \d+ of m_"):
        run_netlist(faulty, cells)
