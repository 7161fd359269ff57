// A valid/ready FIFO in one inferred RAM, with registered outputs.
// Latency 2. From DEPTH 4 up it passes a word every cycle.
module stream_fifo #(
    parameter  int WIDTH       = 8,  // bits of a word
    parameter  int DEPTH       = 4,  // words it holds, a power of two from 2
    localparam int LEVEL_WIDTH = $clog2(DEPTH) + 1
) (
    input  logic                   clk,
    input  logic                   rst,
    input  logic                   s_valid,
    output logic                   s_ready,
    input  logic [      WIDTH-1:0] s_data,
    output logic                   m_valid,
    input  logic                   m_ready,
    output logic [      WIDTH-1:0] m_data,
    output logic [LEVEL_WIDTH-1:0] level     // words taken and not yet handed on
);
  if (DEPTH < 2 || DEPTH != 1 << $clog2(DEPTH)) begin : g_bad_depth
    $error("stream_fifo: DEPTH must be a power of two from 2");
  end

  (* no_rw_check *) logic [WIDTH-1:0] ram[DEPTH];  // a word is never read while it is written
  logic [LEVEL_WIDTH-2:0] write_q, read_q;
  logic push, pop, fetch, stored_q, stored, several;  // the RAM has a word, or more than one, that is still to be read

  assign s_ready = !level[LEVEL_WIDTH-1];
  assign push = s_valid && s_ready;
  assign pop = m_valid && m_ready;
  assign fetch = stored_q && (!m_valid || m_ready);
  assign stored = level != LEVEL_WIDTH'(m_valid);
  assign several = stored && level != (m_valid ? LEVEL_WIDTH'(2) : LEVEL_WIDTH'(1));

  always_ff @(posedge clk) begin
    if (push) ram[write_q] <= s_data;
    if (fetch) m_data <= ram[read_q];
  end

  always_ff @(posedge clk)
    if (rst) begin
      {write_q, read_q, level, stored_q, m_valid} <= '0;
    end else begin
      if (push) write_q <= write_q + 1'b1;
      if (fetch) read_q <= read_q + 1'b1;
      if (push != pop) level <= push ? level + 1'b1 : level - 1'b1;
      stored_q <= push || (fetch ? several : stored);
      m_valid  <= fetch || (m_valid && !m_ready);
    end
endmodule
