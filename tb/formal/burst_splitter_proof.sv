// The splitter keeps the burst rules, and offers a burst whenever part of a range is left.
module burst_splitter_proof #(
    parameter int WORD_WIDTH = 26,
    parameter int BURST      = 16
) (
    input logic clk, rst, s_valid, m_ready,
    input logic [WORD_WIDTH-1:0] s_word,
    input logic [WORD_WIDTH:0] s_count
);
  localparam int SIZE = $clog2(BURST) + 1;

  logic s_ready, m_valid;
  logic [WORD_WIDTH-1:0] m_word, next;
  logic [WORD_WIDTH:0] left;
  logic [SIZE-1:0] m_count;
  burst_splitter #(.WORD_WIDTH(WORD_WIDTH), .BURST(BURST)) dut (.*);
  stream_rules #(.WIDTH(WORD_WIDTH + SIZE)) u_out (
      .valid(m_valid), .ready(m_ready), .payload({m_word, m_count}), .fresh(), .*
  );
  burst_rules #(.WORD_WIDTH(WORD_WIDTH), .BURST(BURST)) u_bursts (
      .clk, .rst, .range(s_valid && s_ready), .range_word(s_word), .range_count(s_count),
      .burst(m_valid && m_ready), .burst_word(m_word), .burst_count(9'(m_count)),
      .next_d(), .next_q(next), .left_d(), .left_q(left)
  );
  splitter_state #(.WORD_WIDTH(WORD_WIDTH), .BURST(BURST)) u_state (
      .valid(!rst && m_valid), .word(m_word), .left(dut.left_q), .count(9'(m_count)), .last(dut.last_q)
  );

  always_comb
    if (!rst) begin
      if (s_valid) assume (s_count != 0);

      offers: assert (m_valid == (left != 0));

      if (m_valid) inv_range: assert (m_word == next && dut.left_q == left);
    end
endmodule
