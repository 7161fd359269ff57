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

  localparam int LOW = SIZE_WIDTH + 1;  // bits of two bursts' words

  // Whether `count` is at most `limit`, with no carry through the count's upper bits.
  function automatic logic at_most(input logic [WORD_WIDTH:0] count, input logic [LOW-1:0] limit);
    at_most = count >> LOW == '0 && LOW'(count) <= limit;
  endfunction

  logic [WORD_WIDTH:0] left_q;
  logic [SIZE_WIDTH-1:0] room;
  logic last_q, only, next_is_last;

  assign room = SIZE_WIDTH'(BURST) - SIZE_WIDTH'(s_word[SIZE_WIDTH-2:0]);
  assign only = at_most(s_count, LOW'(room));
  assign next_is_last = at_most(left_q, LOW'(m_count) + LOW'(BURST));
  assign s_ready = !m_valid || (m_ready && last_q);

  always_ff @(posedge clk) begin
    if (!m_valid || m_ready) begin
      if (!m_valid || last_q) begin
        {m_word, left_q, last_q} <= {s_word, s_count, only};
        m_count <= only ? s_count[SIZE_WIDTH-1:0] : room;
      end else begin
        m_word  <= m_word + WORD_WIDTH'(m_count);
        left_q  <= left_q - (WORD_WIDTH + 1)'(m_count);
        last_q  <= next_is_last;
        m_count <= next_is_last ? left_q[SIZE_WIDTH-1:0] - m_count : SIZE_WIDTH'(BURST);
      end
    end
    if (rst) m_valid <= 1'b0;
    else if (s_ready) m_valid <= s_valid;
  end
endmodule
