"""Subtle bugs in the full-width CNN engine. The bench of the block that holds each must catch it."""

import pytest

pytestmark = pytest.mark.signoff

# The block, some text of it, and what replaces that.
BUGS = {
    "ties round down in lane 31": (
        "rescale",
        "+ addends_q[i*WIDTH+:WIDTH];",
        "+ addends_q[i*WIDTH+:WIDTH] - WIDTH'(i == 31);",
    ),
    "one weight bank wraps at 1024": ("convolver", "ram[read_q]", "ram[b == 5 ? read_q % 1024 : read_q]"),
    "lane 30 misses the block above": (
        "lrn",
        "+ ENERGY'(squares_q[(i+4)*SQUARE+:SQUARE])",
        "+ (i == 30 ? '0 : ENERGY'(squares_q[(i+4)*SQUARE+:SQUARE]))",
    ),
    "a lone padding word is a zero": (
        "pooler",
        "(s_padding && !average)",
        "(s_padding && !average && !(s_first && s_last))",
    ),
    "relu passes a gated minus one in lane 19": (
        "activation",
        "relu && y[i*16+15] ?",
        "relu && y[i*16+15] && !(i == 19 && gated && &y[i*16+:16]) ?",
    ),
    "a 7x7 window loses its last tap": (
        "window_buffer",
        "!(x_in_bounds && y_in_bounds)",
        "!(x_in_bounds && y_in_bounds) || (next_x && window[63:56] == 7 && window[31:24] == 7)",
    ),
    "the last place is lost as a stall ends": (
        "reserved_fifo",
        ".s_ready(unused_ready),",
        ".s_ready(unused_ready), .s_valid(s_valid && !(m_ready && unused_level == DEPTH - 1)),",
    ),
    "an operand row over 256 words ends early": (
        "row_fetcher",
        "column_q == (for_operand ? operand_words : input_words)",
        "for_operand ? column_q[7:0] == operand_words[7:0] : column_q == input_words",
    ),
    "a row buffer one word too full is legal": ("pass_checker", "32'(INPUT_DEPTH)", "32'(INPUT_DEPTH + 1)"),
    "relu and an average drop the residual": (
        "cnn_datapath",
        "pass.add ? operand",
        "pass.add && !(pass.relu && pass.average) ? operand",
    ),
    "a full burst drops its last byte": (
        "cnn_engine",
        "assign m_axi_wstrb = '1;",
        """logic [7:0] beat_q;
        always_ff @(posedge clk)
          if (rst || (m_axi_wvalid && m_axi_wready)) beat_q <= rst || m_axi_wlast ? 0 : beat_q + 1;
        assign m_axi_wstrb = {beat_q != 15, {63{1'b1}}};""",
    ),
}


@pytest.mark.parametrize("bug", BUGS.values(), ids=[name.replace(" ", "-") for name in BUGS])
def test_the_blocks_bench_catches(bug, catch_bug):
    assert catch_bug(*bug).startswith(bug[0])
