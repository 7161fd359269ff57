"""What Python learns from the RTL."""

import shutil

import pytest

from cee_host import design
from cee_host.cnn.descriptor import Layout
from cee_host.dgcnn import timing
from cee_model.errors import InputError

TOP = """
`include "inner/limits.svh"
module top;  // in_comment u_one ();
  localparam NOTE = "in_string u_two (); /*";
`ifdef VERILATOR
  one_branch #(.N(sizes::N)) u_three ();
`else
  other_branch u_four[1:0] ();
`endif
  logic unused;  // */
endmodule
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk"])
def test_sources_follow_instances_packages_and_includes(tmp_path, encoding):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/limits.svh").touch()
    (tmp_path / "sizes.sv").write_text("package sizes; localparam N = 1; endpackage")
    for name in ("in_comment", "in_string", "one_branch", "other_branch", "unused"):
        (tmp_path / f"{name}.sv").write_text(f"module automatic {name}; endmodule // 门", encoding)
    (tmp_path / "top.sv").write_text(TOP, encoding, newline="\r\n")
    names = [path.name for path in design.sources("top", tmp_path)]
    assert names == ["sizes.sv", "limits.svh", "one_branch.sv", "other_branch.sv", "top.sv"]


@pytest.mark.parametrize("twin", ["old/argmax.sv", "dgcnn/argmax_v2.sv", "dgcnn/argmax.v"])
def test_a_module_in_two_files_is_refused(tmp_path, twin):
    rtl = shutil.copytree(design.RTL, tmp_path / "rtl")
    for folder in ("old", ".history"):
        (rtl / folder).mkdir()
    shutil.copy(rtl / "dgcnn/argmax.sv", rtl / ".history")
    assert rtl / "dgcnn/argmax.sv" in design.sources("classifier", rtl)
    shutil.copy(rtl / "dgcnn/argmax.sv", rtl / twin)
    with pytest.raises(InputError) as refusal:
        design.sources("classifier", rtl)
    assert str(rtl / twin) in str(refusal.value) and str(rtl / "dgcnn/argmax.sv") in str(refusal.value)


def test_constants_are_evaluated_afresh(edited_rtl):
    rtl = edited_rtl("dgcnn_pkg", "MAC_STAGES = 4", "MAC_STAGES = 4 + 'd1")
    assert timing.stages(rtl) == timing.stages() | {"MAC": 5}
    edited_rtl("dgcnn_pkg", "4 + 'd1", "2 * 3")
    assert timing.stages(rtl)["MAC"] == 6
    edited_rtl("dgcnn_pkg", "2 * 3", "2 *")
    with pytest.raises(InputError, match=r"dgcnn_pkg.sv:\d+:\d+: error"):
        timing.stages(rtl)


def test_the_descriptor_is_the_elaborated_struct(edited_rtl):
    copy = Layout.of(edited_rtl("cnn_pkg", "logic [5:0]      first_part;", "logic [$clog2(32)-1:0] first_part, spare;"))
    assert copy.package.structs["run_t"] == Layout.of().package.structs["run_t"] | {"first_part": 5, "spare": 5}
    assert copy.unpack("run_t", copy.pack("run_t", {"spare": 21, "width": -1})).items() >= {
        ("spare", 21),
        ("width", 65535),
        ("height", 0),
    }
    with pytest.raises(InputError, match="the field spare"):
        Layout.of().pack("run_t", {"spare": 1})
    with pytest.raises(InputError, match="run_t does not fit a 64-byte word"):
        Layout.of(edited_rtl("cnn_pkg", "$clog2(32)", "32")).descriptor("run", 0, {"counts": -1})
    with pytest.raises(InputError, match="must declare MAGIC"):
        Layout.of(edited_rtl("cnn_pkg", "MAGIC", "SEAL"))


def test_ports_keep_their_ranges_as_written(edited_rtl):
    rtl = edited_rtl("gatherer", "input  logic                   clk,", "input wire clk, spare, input [5:0] shift,")
    ports = design.ports("gatherer", rtl)
    assert ports[:3] == [("input", "", "clk"), ("input", "", "spare"), ("input", "[5:0]", "shift")]
    assert ports[-1] == ("output", "[COUNT*WIDTH-1:0]", "whole")


def test_declared_names():
    assert design.declared_names("wire [3:0] a = x, b;  // wire c\nlogic d;") == {"a", "b", "d"}
