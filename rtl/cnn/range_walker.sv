// Gives the first word of each range of memory in four nested loops, one every three cycles.
module range_walker #(
    parameter int COUNT  = 3,  // bits of a count
    parameter int OFFSET = 8   // bits of a word's offset
) (
    input  logic                clk,
    input  logic                rst,
    input  logic                start,    // only while not walking
    input  logic [  OFFSET-1:0] first,
    input  logic [ 4*COUNT-1:0] counts,   // each less one; these two hold while it walks
    input  logic [4*OFFSET-1:0] jumps,
    output logic                walking,  // from the cycle after the start until the last range is taken
    output logic                m_valid,
    input  logic                m_ready,
    output logic [  OFFSET-1:0] m_word,
    output logic                m_last
);
  logic [3:0] ends;
  logic step_q, adding_q, taken;
  assign m_last = ends[3];
  assign taken = m_valid && m_ready;

  loop_nest #(.LOOPS(4), .WIDTH(COUNT)) u_loops (.step(step_q), .*);
  strider #(.LOOPS(4), .WIDTH(OFFSET)) u_word (.carries({ends[2:0], step_q}), .value(m_word), .*);

  always_ff @(posedge clk)
    if (rst) begin
      {walking, m_valid, step_q, adding_q} <= '0;
    end else begin
      walking  <= start || (walking && !(taken && m_last));
      m_valid  <= start || adding_q || (m_valid && !m_ready);
      step_q   <= taken && !m_last;
      adding_q <= step_q;
    end
endmodule
