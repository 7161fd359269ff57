"""The benches run what ships: their parameters come from the elaborated default builds."""

import subprocess
import sys
from pathlib import Path

from cee_model.folder import SHIPPED, load_model
from cee_tb.kit import shipped

ROOT = Path(__file__).parents[2]


def test_every_instantiated_module_has_a_bench():
    benches = {path.stem for path in ROOT.glob("tb/*/test_*.py") if "(run_bench" in path.read_text()}
    assert [block for block in shipped.parameter_sets() if f"test_{block}" not in benches] == []


def test_the_sets_have_all_lanes_and_each_dilation():
    sets, config = shipped.parameter_sets(), load_model(SHIPPED).config
    assert sets["mac_array"] == {
        f"shipped-dilation{dilation}": {"LANES": 32, "DILATION": dilation, "WEIGHT_FRAC": config.weight_frac}
        for dilation in config.dilations
    }
    assert sets["pipeline"] == {"shipped": shipped.builds()["accelerator"]}
    assert [given["LANES"] for given in sets["activation"].values()] == [1, 16]


def test_the_sets_follow_the_rtl(edited_rtl):
    rtl = edited_rtl("accelerator", ".DEPTH(READ_DEPTH)", ".DEPTH(READ_DEPTH / 2)")
    assert [given["DEPTH"] for given in shipped.parameter_sets(rtl)["axi_reader"].values()] == [128, 256]


def test_the_sign_offs_tests_are_deselected_unless_named():
    replay = "tb/dgcnn/test_pe.py::test_pe[icarus-shipped-dilation2]"
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "tb/dgcnn/test_mac_array.py", replay]
    listed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert "test_mac_array[verilator-shipped-dilation4]" in listed and replay in listed
    assert "test_mac_array[icarus-shipped" not in listed and "3 deselected" in listed
