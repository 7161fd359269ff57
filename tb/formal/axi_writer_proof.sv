// The writer keeps the burst rules, and sends each burst's data without a gap and with WLAST at its end.
module axi_writer_proof #(
    parameter int ADDR_WIDTH = 32,
    parameter int BURST      = 4,
    parameter int DEPTH      = 8
) (
    input logic clk, rst, halt, s_valid, s_data_valid, m_axi_awready, m_axi_wready, m_axi_bvalid,
    input logic [ADDR_WIDTH-7:0] s_word,
    input logic [ADDR_WIDTH-6:0] s_count,
    input logic [511:0] s_data_word,
    input logic [1:0] m_axi_bresp
);
  localparam int COUNT = $clog2(DEPTH) + 2;

  logic quiet, idle, s_ready, s_data_ready, m_axi_awvalid, m_axi_wvalid, m_axi_wlast;
  logic [1:0] fault;
  logic [511:0] m_axi_wdata;
  logic [ADDR_WIDTH-1:0] m_axi_awaddr;
  logic [7:0] m_axi_awlen;
  axi_writer #(.ADDR_WIDTH(ADDR_WIDTH), .BURST(BURST), .DEPTH(DEPTH)) dut (.*);

  logic fresh;
  logic [8:0] words;
  logic [ADDR_WIDTH-6:0] left;
  mover_rules #(.ADDR_WIDTH(ADDR_WIDTH), .BURST(BURST)) u_mover (
      .valid(m_axi_awvalid), .ready(m_axi_awready), .address(m_axi_awaddr), .len(m_axi_awlen),
      .response_valid(m_axi_bvalid), .response(m_axi_bresp),
      .splitter_valid(dut.burst_valid), .splitter_word(dut.burst_word), .splitter_left(dut.u_bursts.left_q),
      .splitter_count(9'(dut.burst_count)), .splitter_last(dut.u_bursts.last_q), .*
  );
  stream_rules #(.WIDTH(513)) u_w (
      .valid(m_axi_wvalid), .ready(m_axi_wready), .payload({m_axi_wlast, m_axi_wdata}), .fresh(), .*
  );

  logic sent;
  logic [8:0] beats, beats_q;  // that the latest burst still needs
  logic [COUNT-1:0] addressed_q, filled_q;  // unanswered bursts whose address, or whose data, memory has taken
  assign sent  = m_axi_wvalid && m_axi_wready;
  assign beats = fresh ? words : beats_q;
  always_ff @(posedge clk) begin
    beats_q     <= rst ? '0 : beats - sent;
    addressed_q <= rst ? '0 : addressed_q + (m_axi_awvalid && m_axi_awready) - m_axi_bvalid;
    filled_q    <= rst ? '0 : filled_q + (sent && m_axi_wlast) - m_axi_bvalid;
  end

  always_comb
    if (!rst) begin
      if (m_axi_bvalid) assume (addressed_q != 0 && filled_q != 0);

      if (fresh) whole_bursts: assert (beats_q == 0);
      no_gap: assert (m_axi_wvalid == (beats != 0));
      if (m_axi_wvalid) last_beat: assert (m_axi_wlast == (beats == 1));
      quiet_is_true: assert (quiet == (!m_axi_awvalid && !m_axi_wvalid && addressed_q == 0 && filled_q == 0));
      idle_is_true: assert (idle == (quiet && left == 0));

      inv_beats: assert (dut.beats_q == beats && beats <= dut.level);
      inv_level: assert (dut.level <= DEPTH && (!dut.word_valid || dut.level != 0));
      inv_unread: assert (dut.u_fifo.stored_q == (dut.level != dut.word_valid));
      inv_sending: assert (dut.sending == (beats != 0) && m_axi_wlast == (beats == 1));
      inv_open: assert (dut.open_q <= DEPTH && addressed_q <= DEPTH && filled_q <= DEPTH);
      inv_addressed: assert (dut.open_q == addressed_q + m_axi_awvalid);
      inv_filled: assert (dut.open_q == filled_q + m_axi_wvalid);

      data_first: cover (filled_q > addressed_q);
      address_first: cover (addressed_q > filled_q);
      most_bursts_open: cover (addressed_q == DEPTH);
      idle_after_fault: cover (idle && fault != 0);
    end
endmodule
