// y = z, or as a gate round(S(z) * operand, 8) with 8 fraction bits in z; then ReLU if asked.
// Latency 4. It is the shared sigmoid and glu gate, with one of the gate's inputs zeroed.
module activation #(
    parameter  int LANES = 2,
    localparam int BEAT  = LANES * 16
) (
    input  logic            clk,
    input  logic            rst,
    input  logic            gated,       // steady while beats are in flight
    input  logic            relu,        // likewise
    input  logic            s_valid,
    input  logic [BEAT-1:0] s_values,
    input  logic [BEAT-1:0] s_operands,
    output logic            m_valid,
    output logic [BEAT-1:0] m_values
);
  logic [LANES*9-1:0] opening;
  logic [BEAT-1:0] y;
  logic y_valid, unused_saturated;

  sigmoid_lut #(.LANES(LANES), .DATA_FRAC(8), .STAGES(1)) u_sigmoid_lut (.clk, .values(s_values), .sigmoids(opening));

  gate #(.LANES(LANES), .GATE(gate_pkg::GLU), .OPENING_DELAY(1), .STAGES(2)) u_gate (
      .clk, .rst, .s_valid, .s_x(gated ? '0 : s_values), .s_conv(gated ? s_operands : '0), .s_opening(opening),
      .m_valid(y_valid), .m_y(y), .m_saturated(unused_saturated)
  );

  always_ff @(posedge clk) begin
    m_valid <= !rst && y_valid;
    if (y_valid) for (int i = 0; i < LANES; i++) m_values[i*16+:16] <= relu && y[i*16+15] ? '0 : y[i*16+:16];
  end
endmodule
