// The reader keeps the burst rules and has room for every word that it asks for.
module axi_reader_proof #(
    parameter int ADDR_WIDTH = 32,
    parameter int BURST      = 4,
    parameter int DEPTH      = 8
) (
    input logic clk, rst, halt, s_valid, m_ready, m_axi_arready, m_axi_rvalid,
    input logic [ADDR_WIDTH-7:0] s_word,
    input logic [ADDR_WIDTH-6:0] s_count,
    input logic [511:0] m_axi_rdata,
    input logic [1:0] m_axi_rresp
);
  localparam int COUNT = $clog2(DEPTH) + 2;

  logic quiet, s_ready, m_valid, m_axi_arvalid, m_axi_rready;
  logic [1:0] fault;
  logic [511:0] m_data;
  logic [ADDR_WIDTH-1:0] m_axi_araddr;
  logic [7:0] m_axi_arlen;
  axi_reader #(.ADDR_WIDTH(ADDR_WIDTH), .BURST(BURST), .DEPTH(DEPTH)) dut (.*);

  logic [8:0] words;
  mover_rules #(.ADDR_WIDTH(ADDR_WIDTH), .BURST(BURST)) u_mover (
      .valid(m_axi_arvalid), .ready(m_axi_arready), .address(m_axi_araddr), .len(m_axi_arlen),
      .response_valid(m_axi_rvalid), .response(m_axi_rresp),
      .splitter_valid(dut.burst_valid), .splitter_word(dut.burst_word), .splitter_left(dut.u_bursts.left_q),
      .splitter_count(9'(dut.burst_count)), .splitter_last(dut.u_bursts.last_q),
      .fresh(), .left(), .*
  );

  logic came, good;
  logic [COUNT-1:0] asked, owed_q, kept_q;  // words on AR; that memory owes; that are good and not yet passed on
  int places;
  assign places = int'(dut.u_fifo.level) + int'(dut.due_q) + int'(dut.free_q);
  assign came  = m_axi_rvalid && m_axi_rready;
  assign good  = came && m_axi_rresp < 2'b10 && fault == 2'b00;
  assign asked = m_axi_arvalid ? COUNT'(words) : '0;
  always_ff @(posedge clk) begin
    owed_q <= rst ? '0 : owed_q + (m_axi_arready ? asked : '0) - came;
    kept_q <= rst ? '0 : kept_q + good - (m_valid && m_ready);
  end

  always_comb
    if (!rst) begin
      if (m_axi_rvalid) assume (owed_q != 0);

      if (owed_q != 0) no_overflow: assert (m_axi_rready);
      quiet_is_true: assert (quiet == (!m_axi_arvalid && owed_q == 0));
      only_good_words: assert (dut.u_fifo.level == kept_q && (!m_valid || kept_q != 0));

      inv_due: assert (dut.due_q == owed_q + asked && owed_q <= DEPTH);
      inv_unread: assert (dut.u_fifo.stored_q == (kept_q != m_valid));
      inv_room: assert (places == DEPTH);
      if (m_axi_arvalid) inv_length: assert (words <= BURST);

      fills: cover (kept_q == DEPTH);
      bursts_overlap: cover (owed_q > BURST);
      quiet_after_fault: cover (quiet && fault != 0);
    end
endmodule
