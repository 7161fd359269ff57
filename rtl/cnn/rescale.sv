// y = sat(round(sum * scale + addend * 2^shift, 24)) in every lane, with one rounding.
// Latency 3. One multiplier a lane.
module rescale #(
    parameter  int LANES = 2,
    parameter  int SUM   = 39,  // bits of a signed sum
    parameter  int SCALE = 24,  // bits of an unsigned scale
    localparam int WIDTH = SUM + SCALE
) (
    input  logic                   clk,
    input  logic                   rst,
    input  logic [            5:0] shift,       // small enough for the total to fit SUM + SCALE bits
    input  logic                   s_valid,
    input  logic [  LANES*SUM-1:0] s_sums,
    input  logic [LANES*SCALE-1:0] s_scales,
    input  logic [   LANES*16-1:0] s_addends,
    output logic                   m_valid,
    output logic [   LANES*16-1:0] m_values,
    output logic                   m_saturated  // some lane was clamped
);
  logic [2:0] valid_q;
  logic [LANES*WIDTH-1:0] products_q, addends_q, totals_q;
  logic [LANES*16-1:0] values;
  logic [LANES-1:0] saturated;

  always_ff @(posedge clk) begin
    valid_q <= rst ? '0 : {valid_q[1:0], s_valid};
    if (s_valid)
      for (int i = 0; i < LANES; i++) begin
        products_q[i*WIDTH+:WIDTH] <= $signed(s_sums[i*SUM+:SUM]) * $signed({1'b0, s_scales[i*SCALE+:SCALE]});
        addends_q[i*WIDTH+:WIDTH]  <= WIDTH'($signed(s_addends[i*16+:16])) << shift;
      end
    if (valid_q[0])
      for (int i = 0; i < LANES; i++)
        totals_q[i*WIDTH+:WIDTH] <= products_q[i*WIDTH+:WIDTH] + addends_q[i*WIDTH+:WIDTH];
    if (valid_q[1]) {m_saturated, m_values} <= {|saturated, values};
  end

  round_saturate #(.COUNT(LANES), .WIDTH(WIDTH), .SHIFT(24)) u_round (
      .sums(totals_q), .biases('0), .values, .saturated
  );

  assign m_valid = valid_q[2];
endmodule
