// Each word leaves as its pieces, the lowest first, and is taken with the last of them.
module stream_splitter_proof #(
    parameter int WIDTH  = 4,
    parameter int PIECES = 3
) (
    input logic clk, rst, s_valid, m_ready,
    input logic [PIECES*WIDTH-1:0] s_data
);
  logic s_ready, m_valid;
  logic [WIDTH-1:0] m_data;
  stream_splitter #(.WIDTH(WIDTH), .PIECES(PIECES)) dut (.*);
  stream_rules #(.WIDTH(PIECES * WIDTH), .ASSUMED(1)) u_in (
      .valid(s_valid), .ready(s_ready), .payload(s_data), .fresh(), .*
  );
  stream_rules #(.WIDTH(WIDTH)) u_out (.valid(m_valid), .ready(m_ready), .payload(m_data), .fresh(), .*);

  logic taken, sent;
  logic [7:0] sent_q;  // pieces of this word
  assign taken = s_valid && s_ready;
  assign sent  = m_valid && m_ready;
  always_ff @(posedge clk) sent_q <= rst || taken ? '0 : sent_q + sent;

  always_comb
    if (!rst) begin
      offers: assert (m_valid == s_valid);
      if (m_valid) in_order: assert (m_data == WIDTH'(s_data >> sent_q * WIDTH));
      whole_words: assert (taken == (sent && sent_q == PIECES - 1));

      inv_piece: assert (dut.piece_q == sent_q && sent_q < PIECES);

      word_ends: cover (taken);
    end
endmodule
