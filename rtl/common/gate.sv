// y = sat(base + round(opening * step, 8)) in every lane, where
//   highway: base = x, step = c - x     input: base = c, step = x - c     glu: base = x, step = c
// The opening is the sigmoid, in 256ths. It comes OPENING_DELAY cycles after x and c; the conv buffer
// covers that wait, which also hides the subtraction.
// Latency OPENING_DELAY + STAGES. One multiplier a lane.
module gate #(
    parameter  int LANES         = 4,  // values in a beat
    parameter  int GATE          = 0,  // 0 highway, 1 input, 2 glu
    parameter  int OPENING_DELAY = 1,  // the sigmoid's latency
    parameter  int STAGES        = 1,  // registers from the product on; with 1, m_y comes from an adder
    localparam int BEAT          = LANES * 16
) (
    input  logic               clk,
    input  logic               rst,
    input  logic               s_valid,
    input  logic [   BEAT-1:0] s_x,
    input  logic [   BEAT-1:0] s_conv,
    input  logic [LANES*9-1:0] s_opening,   // 0 to 256
    output logic               m_valid,
    output logic [   BEAT-1:0] m_y,
    output logic               m_saturated  // some lane was clamped; only glu can be
);
  localparam int STEP = 17;
  localparam int SUM = 25;

  if (GATE < gate_pkg::HIGHWAY || GATE > gate_pkg::GLU) begin : g_bad_gate
    $error("gate: GATE must be 0 (highway), 1 (input) or 2 (glu)");
  end

  logic [BEAT-1:0] base, other, base_q;
  assign base  = GATE == gate_pkg::INPUT ? s_conv : s_x;
  assign other = GATE == gate_pkg::INPUT ? s_x : s_conv;
  delay_line #(.WIDTH(BEAT), .DEPTH(OPENING_DELAY + 1)) u_base (.clk, .rst(1'b0), .d(base), .q(base_q));

  logic [LANES*SUM-1:0] products;
  for (genvar i = 0; i < LANES; i++) begin : g_lane
    logic signed [STEP-1:0] step, step_q;
    logic signed [SUM-1:0] product_q;
    assign step = STEP'($signed(other[i*16+:16]))
                - (GATE == gate_pkg::GLU ? STEP'(0) : STEP'($signed(base[i*16+:16])));
    delay_line #(.WIDTH(STEP), .DEPTH(OPENING_DELAY)) u_conv_buffer (.clk, .rst(1'b0), .d(step), .q(step_q));
    always_ff @(posedge clk) product_q <= SUM'(32'(step_q) * $signed({1'b0, s_opening[i*9+:9]}));
    assign products[i*SUM+:SUM] = product_q;
  end

  logic [BEAT-1:0] y;
  logic [LANES-1:0] saturated;
  if (GATE == gate_pkg::GLU) begin : g_clamp
    round_saturate #(.COUNT(LANES), .WIDTH(SUM), .SHIFT(8)) u_round (
        .sums(products), .biases(base_q), .values(y), .saturated
    );
  end else begin : g_mix
    // The result lies between x and c, so it needs no clamp.
    for (genvar i = 0; i < LANES; i++) begin : g_lane
      assign y[i*16+:16] = 16'((products[i*SUM+:SUM] + SUM'({base_q[i*16+:16], 8'd128})) >> 8);
    end
    assign saturated = '0;
  end

  delay_line #(.WIDTH(1), .DEPTH(OPENING_DELAY + STAGES)) u_valid (
      .clk, .rst, .d(s_valid), .q(m_valid)
  );
  delay_line #(.WIDTH(1 + BEAT), .DEPTH(STAGES - 1)) u_output (
      .clk, .rst(1'b0), .d({|saturated, y}), .q({m_saturated, m_y})
  );
endmodule
