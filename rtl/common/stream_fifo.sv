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

  logic [WIDTH-1:0] ram[DEPTH];
  logic [LEVEL_WIDTH-2:0] write_q, read_q;
  logic push, pop, fetch;

  assign s_ready = !level[LEVEL_WIDTH-1];
  assign push = s_valid && s_ready;
  assign pop = m_valid && m_ready;
  assign fetch = level != LEVEL_WIDTH'(m_valid) && (!m_valid || m_ready);

  always_ff @(posedge clk) begin
    if (push) ram[write_q] <= s_data;
    if (fetch) m_data <= ram[read_q];
  end

  always_ff @(posedge clk)
    if (rst) begin
      write_q <= '0;
      read_q  <= '0;
      level   <= '0;
      m_valid <= 1'b0;
    end else begin
      if (push) write_q <= write_q + 1'b1;
      if (fetch) read_q <= read_q + 1'b1;
      level   <= level + LEVEL_WIDTH'(push) - LEVEL_WIDTH'(pop);
      m_valid <= fetch || (m_valid && !m_ready);
    end
endmodule
