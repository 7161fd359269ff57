// Cuts a range of 64-byte words into bursts that end on multiples of BURST words, so none crosses 4 KiB.
// It gives a burst every cycle, and takes the next range with the last burst of this one.
module burst_splitter #(
    parameter  int WORD_WIDTH = 26,  // bits of a word's address
    parameter  int BURST      = 16,  // the longest burst: 2, 4, 8, 16, 32 or 64
    localparam int SIZE_WIDTH = $clog2(BURST) + 1
) (
    input  logic                  clk,
    input  logic                  rst,
    input  logic                  s_valid,
    output logic                  s_ready,
    input  logic [WORD_WIDTH-1:0] s_word,   // the first word's address
    input  logic [  WORD_WIDTH:0] s_count,  // words, at least one
    output logic                  m_valid,
    input  logic                  m_ready,
    output logic [WORD_WIDTH-1:0] m_word,
    output logic [SIZE_WIDTH-1:0] m_count
);
  if (BURST < 2 || BURST > 64 || BURST != 1 << $clog2(BURST)) begin : g_bad_burst
    $error("burst_splitter: BURST must be a power of two from 2 to 64");
  end

  logic [WORD_WIDTH:0] left_q;
  logic [SIZE_WIDTH-1:0] room;
  logic last;

  assign room = SIZE_WIDTH'(BURST) - SIZE_WIDTH'(m_word[SIZE_WIDTH-2:0]);
  assign last = left_q <= (WORD_WIDTH + 1)'(room);
  assign m_count = last ? left_q[SIZE_WIDTH-1:0] : room;
  assign s_ready = !m_valid || (m_ready && last);

  always_ff @(posedge clk) begin
    if (s_ready) begin
      m_word <= s_word;
      left_q <= s_count;
    end else if (m_ready) begin
      m_word <= m_word + WORD_WIDTH'(room);
      left_q <= left_q - (WORD_WIDTH + 1)'(room);
    end
    if (rst) m_valid <= 1'b0;
    else if (s_ready) m_valid <= s_valid;
  end
endmodule
