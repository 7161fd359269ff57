// Every word that was started finds a place, however late it comes and however long the output stalls.
module reserved_fifo_proof #(
    parameter int WIDTH = 2,
    parameter int DEPTH = 4
) (
    input logic clk, rst, started, s_valid, m_ready,
    input logic [WIDTH-1:0] s_data
);
  localparam int COUNT = $clog2(DEPTH) + 2;

  logic may_start, m_valid;
  logic [WIDTH-1:0] m_data;
  reserved_fifo #(.WIDTH(WIDTH), .DEPTH(DEPTH)) dut (.*);
  stream_rules #(.WIDTH(WIDTH)) u_out (.valid(m_valid), .ready(m_ready), .payload(m_data), .fresh(), .*);

  logic [COUNT-1:0] flying_q, kept_q;
  always_ff @(posedge clk) begin
    flying_q <= rst ? '0 : flying_q + started - s_valid;
    kept_q   <= rst ? '0 : kept_q + s_valid - (m_valid && m_ready);
  end

  always_comb
    if (!rst) begin
      if (started) assume (may_start);
      if (s_valid) assume (flying_q != 0);

      if (s_valid) no_overflow: assert (dut.u_fifo.s_ready);
      uses_every_place: assert (may_start == (flying_q + kept_q < DEPTH));

      inv_level: assert (dut.u_fifo.level == kept_q && kept_q >= m_valid && dut.u_fifo.stored_q == (kept_q != m_valid));
      inv_promised: assert (dut.u_credits.in_use == int'(flying_q) + int'(kept_q) && dut.u_credits.in_use <= DEPTH);

      all_in_flight: cover (flying_q == DEPTH);
      fills: cover (kept_q == DEPTH);
    end
endmodule
