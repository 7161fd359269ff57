"""Every proof holds, reaches its covers, and fails on planted bugs. docs/verify/proofs.md says what is proved."""

from dataclasses import replace
from pathlib import Path

import pytest

from cee_host import design
from cee_host.dgcnn import timing
from cee_tb.signoff.proofs import Proof, ProofError
from cee_tb.toolchain.yosys import YosysError

pytestmark = pytest.mark.signoff

HERE = Path(__file__).parent


def proof(block, parameters, **options):
    return Proof(HERE / f"{block}_proof.sv", parameters, **options)


def pipeline(length, lanes, dilations, classes, reach):
    shape = {"LENGTH": length, "LANES": lanes, "LAYERS": len(dilations), "CLASSES": classes}
    shape["DILATIONS"] = design.packed_dilations(dilations)
    latency = timing.predict(design.network(shape), lanes).latency_cycles
    # The induction looks back over a token's whole flight, so it needs no invariant inside the layers.
    return proof("pipeline", shape | {"LATENCY": latency}, induction=latency, reach=reach)


# These also have their covers reached and take the planted bugs.
PROOFS = {
    "arena_guard": proof("arena_guard", {"OFFSET": 5, "WORD_WIDTH": 6}, reach=6),
    "axi_reader": proof("axi_reader", {"ADDR_WIDTH": 14, "BURST": 2, "DEPTH": 4}),
    "axi_writer": proof("axi_writer", {"ADDR_WIDTH": 14, "BURST": 2, "DEPTH": 4}),
    "axil_slave": proof("axil_slave", {}),
    "burst_splitter": proof("burst_splitter", {"WORD_WIDTH": 26, "BURST": 16}),
    "descriptor_fetcher": proof("descriptor_fetcher", {"BITS": 4, "DEPTH": 4, "WORDS": 2}, reach=10),
    "dispatcher": proof("dispatcher", {"DEPTH": 4}, induction=2, reach=9),
    "loader": proof("loader", {}, reach=12),
    "pass_sequencer": proof("pass_sequencer", {"DRAIN": 3}, reach=14),
    "pipeline": pipeline(length=8, lanes=2, dilations=(3,), classes=1, reach=64),
    "placer": proof("placer", {"TICKETS": 4}, reach=9),
    "range_walker": proof("range_walker", {"COUNT": 2, "OFFSET": 2}, induction=3, reach=12),
    "reserved_fifo": proof("reserved_fifo", {"WIDTH": 2, "DEPTH": 4}, reach=8),
    "round_saturate": proof("round_saturate", {"WIDTH": 32}, reach=1, clocked=False),
    "scanner": proof("scanner", {"PARTS": 2}, induction=4, reach=8),
    "stream_fifo": proof("stream_fifo", {"WIDTH": 4, "DEPTH": 4}),
    "stream_splitter": proof("stream_splitter", {"WIDTH": 4, "PIECES": 3}),
}

# The same properties at the design's own sizes and at the corners.
OTHER_SIZES = {
    "arena_guard-default": proof("arena_guard", {"OFFSET": 27, "WORD_WIDTH": 26}),
    "axi_reader-default": proof("axi_reader", {"ADDR_WIDTH": 32, "BURST": 16, "DEPTH": 256}),
    "axi_writer-default": proof("axi_writer", {"ADDR_WIDTH": 32, "BURST": 16, "DEPTH": 64}),
    "burst_splitter-narrowest": proof("burst_splitter", {"WORD_WIDTH": 6, "BURST": 64}),
    "burst_splitter-widest": proof("burst_splitter", {"WORD_WIDTH": 58, "BURST": 2}),
    "descriptor_fetcher-default": proof("descriptor_fetcher", {"BITS": 27, "DEPTH": 64, "WORDS": 16}),
    "dispatcher-default": proof("dispatcher", {"DEPTH": 64}, induction=2),
    "pass_sequencer-default": proof("pass_sequencer", {"DRAIN": 58}),
    "pipeline-one-beat": pipeline(length=1, lanes=1, dilations=(1,), classes=1, reach=1),
    "pipeline-two-layers": pipeline(length=6, lanes=2, dilations=(1, 3), classes=2, reach=1),
    "range_walker-3": proof("range_walker", {"COUNT": 3, "OFFSET": 3}, induction=3),
    "reserved_fifo-16": proof("reserved_fifo", {"WIDTH": 2, "DEPTH": 16}),
    "reserved_fifo-64": proof("reserved_fifo", {"WIDTH": 2, "DEPTH": 64}),
    "round_saturate-lanes": proof("round_saturate", {"COUNT": 3, "WIDTH": 24}, clocked=False),
    **{f"round_saturate-{bits}": proof("round_saturate", {"WIDTH": bits}, clocked=False) for bits in range(24, 39)},
    **{f"scanner-{parts}": proof("scanner", {"PARTS": parts}, induction=4) for parts in (1, 8, 64)},
    "stream_fifo-2": proof("stream_fifo", {"WIDTH": 4, "DEPTH": 2}),
    "stream_fifo-16": proof("stream_fifo", {"WIDTH": 2, "DEPTH": 16}),
    "stream_splitter-1": proof("stream_splitter", {"WIDTH": 4, "PIECES": 1}),
    "stream_splitter-2": proof("stream_splitter", {"WIDTH": 512, "PIECES": 2}),
}

# The proof, the assertion that must catch the bug, and the bug: a module, its text and what replaces that.
BUGS = [
    ("arena_guard", "only_allowed", "arena_guard", "high_enough_q && ", ""),
    ("arena_guard", "stops", "arena_guard", "m_valid && m_ready;", "m_ready;"),
    ("arena_guard", "u_out.held", "arena_guard", "if (s_ready) begin", "begin"),
    ("axi_reader", "no_overflow", "axi_reader", "<= free_q;", "<= free_q + due_q;"),
    ("axi_reader", "only_good_words", "axi_reader", "kept = !m_axi_rresp[1] && !fault[1]", "kept = !m_axi_rresp[1]"),
    ("axi_reader", "quiet_is_true", "axi_reader", "quiet = due_q == '0", "quiet = !m_axi_arvalid"),
    ("axi_reader", "u_mover.halts", "axi_reader", "!halt && ", ""),
    ("axi_reader", "u_mover.u_channel.held", "axi_reader", "(!m_axi_arvalid || m_axi_arready) && ", ""),
    ("axi_writer", "last_beat", "axi_writer", "beats_q == SIZE'(1)", "beats_q <= SIZE'(2)"),
    ("axi_writer", "no_gap", "axi_writer", " + LEVEL'(sending)", ""),
    ("axi_writer", "quiet_is_true", "axi_writer", "quiet = open_q == '0", "quiet = !sending && !m_axi_awvalid"),
    ("axi_writer", "u_mover.u_bursts.tiles", "axi_writer", "8'(burst_count) - 1'b1", "8'(burst_count)"),
    ("axil_slave", "one_write_response", "axil_slave", "!s_axil_wready && !s_axil_bvalid", "!s_axil_wready"),
    ("axil_slave", "u_r.held", "axil_slave", "if (s_axil_arready) s_axil_rdata", "s_axil_rdata"),
    ("burst_splitter", "u_bursts.one_page", "burst_splitter", " - SIZE_WIDTH'(s_word[SIZE_WIDTH-2:0])", ""),
    ("burst_splitter", "u_bursts.legal_length", "burst_splitter", "LOW'(count) <= limit", "LOW'(count) < limit"),
    ("burst_splitter", "u_out.held", "burst_splitter", "if (!m_valid || m_ready) begin", "begin"),
    ("descriptor_fetcher", "all_retired", "descriptor_fetcher", " && open_q == '0", ""),
    ("descriptor_fetcher", "no_overflow", "descriptor_fetcher", "OPEN'(DEPTH - WORDS)", "OPEN'(DEPTH - 1)"),
    ("descriptor_fetcher", "only_the_program", "descriptor_fetcher", "left_q < BITS'(WORDS)", "left_q == '0"),
    ("dispatcher", "in_turn", "dispatcher", " && in_turn_q", ""),
    ("dispatcher", "load_looks_back", "dispatcher", "after <= passes_q", "after <= passes_q + 1'b1"),
    ("dispatcher", "one_queue", "dispatcher", "!(good && load_q)", "!load_q"),
    ("loader", "fetches_pass", "loader", "fetch_ready = !m_valid", "fetch_ready = !m_valid || m_ready"),
    ("loader", "not_early", "loader", "state_q <= CHECK", "state_q <= WAIT"),
    ("loader", "places_follow", "loader", "(range_valid && range_ready)", "(range_valid)"),
    ("loader", "u_out.held", "loader", "if (!m_valid) begin", "begin"),
    ("pass_sequencer", "drains", "pass_sequencer", "drain_q == '0 &&", "drain_q <= 1 &&"),
    ("pass_sequencer", "not_early", "pass_sequencer", "REFUSE : CHECK", "REFUSE : WAIT"),
    ("pass_sequencer", "refuses", "pass_sequencer", "pass_bad ? REFUSE : RUN", "RUN"),
    ("pass_sequencer", "waits_for_writes", "pass_sequencer", " && !writing", ""),
    ("pipeline", "no_overflow", "admission", " && has_place", ""),
    ("pipeline", "one_result_each", "input_mapping_buffer", " || (valid_q[i] && last_q[i])", ""),
    ("pipeline", "steady_weights", "admission", "draining_q && promised == results", "draining_q"),
    ("placer", "done_when_put", "placer", "last_q && final_word_q", "last_q"),
    ("placer", "takes_its_count", "placer", "left_q == 21'd2", "left_q == 21'd1"),
    ("range_walker", "right_range", "strider", "int i = 1; i < LOOPS;", "int i = 1; i < LOOPS - 1;"),
    ("range_walker", "u_out.held", "range_walker", " || (m_valid && !m_ready)", ""),
    ("range_walker", "walks_to_the_end", "loop_nest", "&next_last[i:0]", "next_last[i]"),
    ("reserved_fifo", "no_overflow", "reserved_fifo", ".give_back(m_valid && m_ready)", ".give_back(m_valid)"),
    ("round_saturate", "rounds", "round_saturate", "16], 1'b1}", "16], !sums[i*WIDTH+WIDTH-1]}"),
    ("round_saturate", "flags", "round_saturate", "assign saturated[i] = ", "assign saturated[i] = !negative && "),
    ("scanner", "every_result_is_promised", "scanner", " && !calibration_q", ""),
    ("scanner", "has_a_place", "scanner", "may_finish && ", ""),
    ("scanner", "not_too_soon", "scanner", "PARTS > 1", "PARTS > 2"),
    ("stream_fifo", "in_order", "stream_fifo", "ram[read_q]", "ram[write_q - 1'b1]"),
    ("stream_fifo", "no_overflow", "stream_fifo", "!level[LEVEL_WIDTH-1]", "level <= DEPTH"),
    ("stream_fifo", "u_out.held", "stream_fifo", " && (!m_valid || m_ready)", ""),
    ("stream_splitter", "u_out.held", "stream_splitter", "(m_valid && m_ready)", "(m_valid)"),
    ("stream_splitter", "whole_words", "stream_splitter", "m_ready && last", "m_ready"),
]


@pytest.mark.parametrize("name", PROOFS | OTHER_SIZES)
def test_proof_holds(name):
    (PROOFS | OTHER_SIZES)[name].prove()


@pytest.mark.parametrize("name", PROOFS)
def test_covers_are_reached(name):
    covers = PROOFS[name].covers
    assert covers
    assert [cover for cover in covers if not PROOFS[name].trace(cover)] == []


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: f"{bug[0]}-{bug[1]}")
def test_planted_bug_is_caught(bug, edited_rtl):
    name, assertion, *edit = bug
    broken = replace(PROOFS[name], rtl=edited_rtl(*edit))
    with pytest.raises(ProofError):
        broken.prove()
    assert broken.trace(assertion), f"no trace from reset breaks {assertion}"


def test_every_property_file_is_proved_and_has_a_planted_bug():
    assert {path.stem.removesuffix("_proof") for path in HERE.glob("*_proof.sv")} == {*PROOFS}
    assert {bug[0] for bug in BUGS} == {*PROOFS}


def test_a_true_assertion_has_no_trace():
    assert PROOFS["stream_splitter"].trace("whole_words") is None


def test_a_tool_error_is_not_a_verdict(edited_rtl):
    with pytest.raises(YosysError, match="undeclared identifier"):
        replace(PROOFS["stream_fifo"], rtl=edited_rtl("stream_fifo", "= level !=", "= height !=")).prove()
