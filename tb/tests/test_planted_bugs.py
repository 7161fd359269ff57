"""Subtle bugs in the full-width RTL of rtl/common and rtl/dgcnn. The bench of the block that holds one must fail."""

import pytest

pytestmark = pytest.mark.signoff

# Each bug's block, the shipped set that shows it, a piece of the block's text, and what replaces that.
BUGS = {
    "lane 17 takes exactly 4 as beyond the table": (
        *("sigmoid_lut", "shipped-data_frac10"),
        "value == FOUR ?",
        "value == FOUR && i != 17 ?",
    ),
    "lane 23 rounds a negative tie down": (
        *("gate", "shipped-gate0-stages1"),
        "8'd128}",
        "i == 23 && products[i*SUM+SUM-1] ? 8'd127 : 8'd128}",
    ),
    "at dilation 2 a token leaks into a one-beat token right behind it": (
        *("input_mapping_buffer", "shipped-dilation2"),
        "(emit && last[0])",
        "(emit && last[0] && !(DILATION == 2 && s_valid && s_last))",
    ),
    "the last class's saturation is not flagged": (
        *("classifier", "shipped"),
        "(|saturated)",
        "(|saturated[CLASSES-2:0])",
    ),
    "one match of the tournament gives a tie to the higher index": (
        *("argmax", "shipped"),
        "= winner(\n",
        "= r == 2 && i == 4"
        " ? winner(g_round[r-1].entries[(2*i+1)*ENTRY+:ENTRY], g_round[r-1].entries[2*i*ENTRY+:ENTRY]) : winner(\n",
    ),
    "a one-word burst that ends a page, right behind another burst, goes to the next page": (
        *("axi_writer", "shipped"),
        "{burst_word, 6'd0}",
        "{burst_word + WORD_WIDTH'(burst_count == 1 && &burst_word[5:0] && m_axi_awvalid), 6'd0}",
    ),
    "under back-pressure a half-full reader asks for one word too many": (
        *("axi_reader", "shipped"),
        "<= free_q;",
        "<= free_q + LEVEL'(u_fifo.level[LEVEL-2] && !m_ready);",
    ),
    "the deepest FIFO misses a pop that meets a push into its last place": (
        *("stream_fifo", "shipped-width512-depth1024"),
        "if (push != pop)",
        "if (push != pop || (push && level == 1023))",
    ),
    "beat 512 of a record is counted while it is stalled": (
        *("word_unpacker", "shipped-width256-beats645"),
        "(m_valid && m_ready)",
        "(m_valid && (m_ready || beat_q == 512))",
    ),
    "above 2 GiB an overlap of one word is allowed": (
        *("job_checker", "shipped"),
        "read_start < write_end_q",
        "read_start + 59'(read_start[25]) < write_end_q",
    ),
}


@pytest.mark.parametrize("bug", BUGS)
def test_the_blocks_bench_catches(bug, catch_bug):
    block, parameters, old, new = BUGS[bug]
    catch_bug(block, old, new, only=parameters)


@pytest.mark.parametrize(
    ("block", "parameters"),
    [("mac_array", "shipped-dilation4"), ("pe", "shipped-dilation4"), ("layer_stack", "shipped")],
)
def test_winograds_sum_one_too_high_in_one_lane_at_one_dilation(block, parameters, catch_bug):
    wrong = "SUM'(shared >> 1) + SUM'(DILATION == 4 && i == 29)"
    assert "lane" in catch_bug(block, "SUM'(shared >> 1)", wrong, inside="mac_array", only=parameters)
