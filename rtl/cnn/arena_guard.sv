// Lets a range of the arena through to a mover, at its address in memory, only if all of it is allowed.
// A range that is not stays here and raises `violation` until the reset. It holds one at a time, with latency 2.
module arena_guard #(
    parameter int OFFSET     = 8,  // bits of an offset or a count
    parameter int WORD_WIDTH = 10  // bits of a word's address
) (
    input  logic                  clk,
    input  logic                  rst,
    input  logic [WORD_WIDTH-1:0] base,       // these three hold steady, and the arena lies in the address space
    input  logic [    OFFSET-1:0] from,       // the allowed offsets; the end is exclusive
    input  logic [    OFFSET-1:0] to,
    output logic                  violation,
    input  logic                  s_valid,
    output logic                  s_ready,
    input  logic [    OFFSET-1:0] s_offset,
    input  logic [    OFFSET-1:0] s_count,
    output logic                  m_valid,
    input  logic                  m_ready,
    output logic [WORD_WIDTH-1:0] m_word,
    output logic [  WORD_WIDTH:0] m_count
);
  logic [OFFSET:0] end_q;
  logic checking_q, high_enough_q, allowed;
  assign allowed = high_enough_q && end_q <= (OFFSET + 1)'(to);

  always_ff @(posedge clk) begin
    if (s_ready) begin
      m_word        <= base + WORD_WIDTH'(s_offset);
      m_count       <= (WORD_WIDTH + 1)'(s_count);
      end_q         <= (OFFSET + 1)'(s_offset) + (OFFSET + 1)'(s_count);
      high_enough_q <= s_offset >= from;
    end

    if (rst) begin
      {s_ready, checking_q, m_valid, violation} <= 4'b1000;
    end else begin
      s_ready    <= s_ready ? !s_valid : m_valid && m_ready;
      checking_q <= s_ready && s_valid;
      m_valid    <= checking_q ? allowed : m_valid && !m_ready;
      violation  <= violation || (checking_q && !allowed);
    end
  end
endmodule
