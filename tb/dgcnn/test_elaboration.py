"""What the tools make of the RTL before anything is simulated."""

import re

import pytest

from cee_host import design
from cee_tb.toolchain import yosys
from cee_tb.toolchain.build import Build, BuildError

SMALL = {"LENGTH": 12, "LANES": 4, "LAYERS": 2, "DILATIONS": "16'h0501", "CLASSES": 3}


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"LANES": 3}, "LANES must be 1, 2, 4"),
        ({"LANES": 64, "LENGTH": 64}, "LANES must be 1, 2, 4"),
        ({"LENGTH": 10}, "LENGTH must be a multiple of LANES"),
        ({"LENGTH": 16388}, "LENGTH must be a multiple of LANES, from 1 to 16384"),
        ({"CLASSES": 513}, "CLASSES must be 1 to 512"),
        ({"DILATIONS": "16'h1101"}, "DILATION must be 1 to 16"),
        ({"DILATIONS": "16'h0001"}, "DILATION must be 1 to 16"),
        ({"GATE": 3}, "GATE must be"),
        ({"DATA_FRAC": 13}, "DATA_FRAC must be 6 to 12"),
        ({"WEIGHT_FRAC": 8}, "WEIGHT_FRAC must be 0 to 7"),
        ({"FC_FRAC": 16}, "FC_FRAC must be 0 to 15"),
    ],
    ids=str,
)
def test_a_bad_parameter_stops_elaboration(simulator, wrong, message):
    with pytest.raises(BuildError, match=message):
        Build(simulator, "pipeline", SMALL | wrong).product()


def elaborated(top, parameters, command, rtl=design.RTL):
    log = (yosys.run_on(top, parameters, f"proc; flatten; opt; check -assert; {command}", rtl) / yosys.LOG).read_text()
    assert "Warning" not in log
    return log


@pytest.mark.parametrize(
    ("lanes", "dilation", "multipliers"), [(32, 1, 96), (32, 2, 96), (32, 4, 96), (32, 5, 98), (4, 4, 16)]
)
def test_three_multipliers_for_a_lane_with_a_partner(lanes, dilation, multipliers):
    log = elaborated("pe", {"LANES": lanes, "DILATION": dilation}, "stat")
    assert int(re.search(r"(\d+) +\$mul", log)[1]) == multipliers


def longest_path(layers, rtl=design.RTL):
    shape = {"LANES": 1, "LAYERS": layers, "DILATIONS": design.packed_dilations((1,) * layers)}
    return int(re.search(r"length=(\d+)", elaborated("pipeline", SMALL | shape, "ltp -noff", rtl))[1])


def test_no_combinational_path_grows_with_the_layers(edited_rtl):
    assert longest_path(24) == longest_path(2)
    chained = edited_rtl("pe", "= y_flags |", "= y_flags + s_flags |")
    assert longest_path(24, chained) > longest_path(2, chained)
