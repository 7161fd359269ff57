// Long division of unsigned numbers, rounded down, a bit in each of BITS stages. The quotient must fit BITS bits.
module divider #(
    parameter int BITS = 4
) (
    input  logic              clk,
    input  logic              rst,
    input  logic [  BITS-1:0] divisor,     // holds while it works
    input  logic              s_valid,
    input  logic [2*BITS-1:0] s_dividend,
    output logic              m_valid,
    output logic [  BITS-1:0] m_quotient
);
  logic [BITS:0] valid;
  logic [BITS-1:0] valid_q, unused_remainder;
  assign valid = {valid_q, s_valid};
  assign m_valid = valid[BITS];
  always_ff @(posedge clk) valid_q <= rst ? '0 : valid[BITS-1:0];

  // The remainder is above, and the quotient's bits push the dividend's out below.
  function automatic logic [2*BITS-1:0] reduced(input logic [2*BITS-1:0] state, input logic [BITS-1:0] by);
    logic [BITS:0] less;
    less = state[2*BITS-1:BITS-1] - (BITS + 1)'(by);
    reduced = less[BITS] ? state << 1 : {less[BITS-1:0], state[BITS-2:0], 1'b1};
  endfunction

  for (genvar i = 0; i <= BITS; i++) begin : g_stage
    logic [2*BITS-1:0] state;
    if (i == 0) begin : g_given
      assign state = s_dividend;
    end else begin : g_reduced
      always_ff @(posedge clk) if (valid[i-1]) state <= reduced(g_stage[i-1].state, divisor);
    end
  end

  assign {unused_remainder, m_quotient} = g_stage[BITS].state;
endmodule
