"""What the tools make of the RTL before anything is simulated."""

import re

import pytest

from cee_tb import design, yosys
from cee_tb.build import Build, BuildError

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


def test_four_multipliers_a_lane_and_layer():
    files = design.sources("layer_stack")
    script = f"read_verilog -sv {' '.join(path.name for path in files)}; hierarchy -top layer_stack"
    done = yosys.run(f"{script}; proc; flatten; opt_clean; check -assert; stat", yosys.snapshot(files))
    log = (done / yosys.LOG).read_text()
    assert "Warning" not in log
    assert int(re.search(r"(\d+) +\$mul", log)[1]) == 4 * 4 * 3  # its defaults: 4 lanes, 3 layers
