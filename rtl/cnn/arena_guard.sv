// Lets a range of the arena through to a mover, at its address in memory, only if all of it is allowed.
// A range that is not stays here and raises `violation` until the reset. Latency 1.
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
  logic allowed;
  assign allowed = s_offset >= from && (OFFSET + 1)'(s_offset) + (OFFSET + 1)'(s_count) <= (OFFSET + 1)'(to);
  assign s_ready = !violation && (!m_valid || m_ready);

  always_ff @(posedge clk) begin
    if (s_ready) begin
      m_word  <= base + WORD_WIDTH'(s_offset);
      m_count <= (WORD_WIDTH + 1)'(s_count);
    end
    if (rst) {m_valid, violation} <= '0;
    else if (s_ready) {m_valid, violation} <= {s_valid && allowed, s_valid && !allowed};
  end
endmodule
