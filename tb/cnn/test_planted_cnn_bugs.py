"""Subtle bugs in the full-width CNN engine. The bench of the block that holds each must catch it."""

import pytest

# The block, some text of it, and what replaces that.
BUGS = {
    "ties round down in lane 15": ("rescale", "NEAR'(1 << (GUARD - 1))", "NEAR'((1 << (GUARD - 1)) - (i == 15))"),
    "a leaky line takes zero too in lane 9": ("activation", "&& z < 0", "&& z < (i == 9 ? 1 : 0)"),
    "the weights wrap at 1024": ("weight_row", ".read_address(read_entry)", ".read_address(read_entry % 1024)"),
    "the last tap pads with minus one": (
        "input_buffer",
        "in_bounds[t] ?",
        "t == 3 && !in_bounds[t] && !largest ? BEAT'(16'hFFFF) : in_bounds[t] ?",
    ),
    "a calibration misses the last lane": ("sum_corrector", "(calibrated ?", "(calibrated && i != 15 ?"),
    "the 16th value of an entry fills it": ("weight_router", "pixel % VEC_SIZE != 0", "pixel % VEC_SIZE % 15 != 0"),
    "a total of 47 bits gets too small an exponent": (
        "total_splitter",
        "if (needs_1[e])",
        "if (needs_1[e] && e != 23)",
    ),
    "the last tap sees one column too many": ("scanner", "x + 16'(t) <", "x + 16'(t == 3 ? 2 : t) <"),
    "the last place is lost as a stall ends": (
        "reserved_fifo",
        ".s_ready(unused_ready),",
        ".s_ready(unused_ready), .s_valid(s_valid && !(m_ready && unused_level == DEPTH - 1)),",
    ),
    "a full burst drops its last byte": (
        "cnn_engine",
        "assign m_axi_wstrb = '1;",
        "assign m_axi_wstrb = {!(m_axi_wlast && m_axi_awlen == 15), {63{1'b1}}};",
    ),
}


@pytest.mark.signoff
@pytest.mark.parametrize("bug", BUGS.values(), ids=[name.replace(" ", "-") for name in BUGS])
def test_the_blocks_bench_catches(bug, catch_bug):
    assert catch_bug(*bug).startswith(bug[0])


def test_each_bug_still_has_its_place_in_the_rtl(edited_rtl):
    for block, old, _ in BUGS.values():
        edited_rtl(block, old, old)
