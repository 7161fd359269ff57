// y = sat(base + round(slope * distance, SLOPE_FRAC)), in LINE_STAGES. For a reduction it can give the bare product.
module line_evaluator #(
    parameter  int LANES = 2,
    localparam int LINE  = cnn_pkg::LINE_BITS
) (
    input  logic                  clk,
    input  logic                  rst,
    input  logic                  bare,         // holds for a pass
    input  logic                  s_valid,
    input  logic [LANES*LINE-1:0] s_lines,      // each a slope and a base
    input  logic [  LANES*17-1:0] s_distances,
    output logic                  m_valid,
    output logic [  LANES*32-1:0] m_y,          // an int16 has zeros above it
    output logic [     LANES-1:0] m_saturated
);
  localparam int FRAC = cnn_pkg::SLOPE_FRAC;

  logic [cnn_pkg::LINE_STAGES-1:1] valid_q;
  always_ff @(posedge clk) {m_valid, valid_q} <= rst ? '0 : {valid_q, s_valid};

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    // A name ends in the stage that sets it.
    logic signed [34:0] product_1, line_2;
    logic signed [FRAC+15:0] base_1;

    always_ff @(posedge clk) begin
      if (valid_q[2]) begin
        if (bare) {m_saturated[i], m_y[i*32+:32]} <= {1'b0, line_2[31:0]};
        else if (line_2[34:FRAC+15] == '0 || line_2[34:FRAC+15] == '1)
          {m_saturated[i], m_y[i*32+:32]} <= {1'b0, 16'd0, line_2[FRAC+:16]};
        else {m_saturated[i], m_y[i*32+:32]} <= {1'b1, 16'd0, line_2[34], {15{!line_2[34]}}};
      end
      if (valid_q[1]) line_2 <= product_1 + 35'(base_1);
      if (s_valid) begin
        product_1 <= 35'($signed(s_lines[i*LINE+16+:18])) * 35'($signed(s_distances[i*17+:17]));
        base_1    <= bare ? '0 : {s_lines[i*LINE+:16], 1'b1, (FRAC - 1)'(0)};
      end
    end
  end
endmodule
