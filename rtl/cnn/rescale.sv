// z = round((sum * factor << GUARD >> shift) + (addend << align), GUARD), kept from `low` to `high`, in RESCALE_STAGES.
// The sum is multiplied in three limbs, each of which fits an 18 x 18 multiplier.
module rescale #(
    parameter  int LANES = 2,
    localparam int SUM   = cnn_pkg::SUM
) (
    input  logic                        clk,
    input  logic                        rst,
    input  logic        [          4:0] align,        // to 22; these three hold for a pass
    input  logic signed [         16:0] low,
    input  logic signed [         16:0] high,
    input  logic                        s_valid,
    input  logic        [LANES*SUM-1:0] s_sums,
    input  logic        [ LANES*18-1:0] s_factors,
    input  logic        [  LANES*6-1:0] s_shifts,
    input  logic        [ LANES*16-1:0] s_addends,
    output logic                        m_valid,
    output logic        [ LANES*17-1:0] m_z,
    output logic        [    LANES-1:0] m_saturated   // it was cut to the least or the greatest int16
);
  localparam int GUARD = cnn_pkg::GUARD;
  localparam int NEAR = 40;  // bits of a scaled sum that an addend can bring back within the bounds

  logic [cnn_pkg::RESCALE_STAGES-1:1] valid_q;
  logic low_rail_q, high_rail_q;

  always_ff @(posedge clk) begin
    {m_valid, valid_q} <= rst ? '0 : {valid_q, s_valid};
    low_rail_q  <= low == -17'sd32768 || low == 17'sd32767;
    high_rail_q <= high == -17'sd32768 || high == 17'sd32767;
  end

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    // A name ends in the stage that sets it.
    logic signed [34:0] low_1, middle_1, middle_2;
    logic signed [22:0] top_1, top_2;
    logic [16:0] low_2;
    logic [5:0] shift_1, shift_2, shift_3;
    logic [2:0] shift_4;
    logic signed [15:0] addend_1, addend_2, addend_3;
    logic signed [NEAR-1:0] addend_4, addend_5;
    logic signed [56:0] product_3;
    logic signed [63:0] scaled_4, scaled_5;
    logic [NEAR-GUARD:0] rounded_6;
    logic far_6, negative_6, below_8, above_8;
    logic signed [17:0] narrow_7;
    logic [16:0] narrow_8;

    always_ff @(posedge clk) begin
      if (valid_q[8]) begin
        m_z[i*17+:17]  <= above_8 ? high : below_8 ? low : narrow_8;
        m_saturated[i] <= above_8 ? high_rail_q : below_8 && low_rail_q;
      end
      if (valid_q[7]) {below_8, above_8, narrow_8} <= {narrow_7 < 18'(low), narrow_7 > 18'(high), narrow_7[16:0]};
      if (valid_q[6]) begin
        if (far_6) narrow_7 <= {negative_6, {17{!negative_6}}};
        else if (rounded_6[NEAR-GUARD:17] == '0 || rounded_6[NEAR-GUARD:17] == '1) narrow_7 <= rounded_6[17:0];
        else narrow_7 <= {rounded_6[NEAR-GUARD], {17{!rounded_6[NEAR-GUARD]}}};
      end
      if (valid_q[5]) begin
        rounded_6  <= (NEAR - GUARD + 1)'(((NEAR + 1)'($signed(scaled_5[NEAR-1:0])) + (NEAR + 1)'(addend_5)) >> GUARD);
        far_6      <= scaled_5[63:NEAR-1] != '0 && scaled_5[63:NEAR-1] != '1;
        negative_6 <= scaled_5[63];
      end
      if (valid_q[4]) begin
        scaled_5 <= scaled_4 >>> shift_4;
        addend_5 <= addend_4 + NEAR'(1 << (GUARD - 1));
      end
      if (valid_q[3]) begin
        scaled_4 <= $signed({product_3, GUARD'(0)}) >>> {shift_3[5:3], 3'd0};
        addend_4 <= NEAR'(addend_3) << align;
        shift_4  <= shift_3[2:0];
      end
      if (valid_q[2]) begin
        product_3 <= {top_2 + 23'($signed(middle_2[34:17])), middle_2[16:0], low_2};
        {shift_3, addend_3} <= {shift_2, addend_2};
      end
      if (valid_q[1]) begin
        middle_2 <= middle_1 + (low_1 >>> 17);
        {top_2, low_2, shift_2, addend_2} <= {top_1, low_1[16:0], shift_1, addend_1};
      end
      if (s_valid) begin
        low_1    <= 35'($signed({1'b0, s_sums[i*SUM+:17]})) * 35'($signed(s_factors[i*18+:18]));
        middle_1 <= 35'($signed({1'b0, s_sums[i*SUM+17+:17]})) * 35'($signed(s_factors[i*18+:18]));
        top_1    <= 23'($signed(s_sums[i*SUM+34+:5])) * 23'($signed(s_factors[i*18+:18]));
        {shift_1, addend_1} <= {s_shifts[i*6+:6], s_addends[i*16+:16]};
      end
    end
  end
endmodule
