// c = sat(round(w0*left + w1*centre + w2*right, WEIGHT_FRAC) + bias) in every lane.
// Data and bias are int16, taps int8. Latency MAC_STAGES. Three multipliers a lane.
module mac_array #(
    parameter  int LANES       = 4,  // values in a beat
    parameter  int WEIGHT_FRAC = 6,  // fraction bits of the taps, 0 to 7
    localparam int BEAT        = LANES * 16
) (
    input  logic            clk,
    input  logic            rst,
    input  logic [    23:0] taps,        // {w2, w1, w0}; steady while beats are in flight
    input  logic [    15:0] bias,        // likewise
    input  logic            s_valid,
    input  logic [BEAT-1:0] s_left,
    input  logic [BEAT-1:0] s_centre,
    input  logic [BEAT-1:0] s_right,
    output logic            m_valid,
    output logic [BEAT-1:0] m_conv,
    output logic            m_saturated  // some lane was clamped
);
  localparam int PRODUCT = 24;
  localparam int SUM = 26;  // three products and the bias, each at most 2^22

  if (WEIGHT_FRAC < 0 || WEIGHT_FRAC > 7) begin : g_bad_weight_frac
    $error("mac_array: WEIGHT_FRAC must be 0 to 7");
  end

  logic [LANES*PRODUCT-1:0] left_d, left_q, centre_d, centre_q, right_d, right_q;
  always_comb
    for (int i = 0; i < LANES; i++) begin
      left_d[i*PRODUCT+:PRODUCT]   = $signed(s_left[i*16+:16]) * $signed(taps[7:0]);
      centre_d[i*PRODUCT+:PRODUCT] = $signed(s_centre[i*16+:16]) * $signed(taps[15:8]);
      right_d[i*PRODUCT+:PRODUCT]  = $signed(s_right[i*16+:16]) * $signed(taps[23:16]);
    end

  // The bias joins before rounding: scaled up, it cannot change what is rounded away.
  logic [LANES*SUM-1:0] sums_d, sums_q;
  always_comb
    for (int i = 0; i < LANES; i++)
      sums_d[i*SUM+:SUM] = SUM'($signed(left_q[i*PRODUCT+:PRODUCT]))
                         + SUM'($signed(centre_q[i*PRODUCT+:PRODUCT]))
                         + SUM'($signed(right_q[i*PRODUCT+:PRODUCT]))
                         + (SUM'($signed(bias)) <<< WEIGHT_FRAC);

  always_ff @(posedge clk) begin
    left_q   <= left_d;
    centre_q <= centre_d;
    right_q  <= right_d;
    sums_q   <= sums_d;
  end

  logic [BEAT-1:0] conv;
  logic [LANES-1:0] saturated;
  round_saturate #(.COUNT(LANES), .WIDTH(SUM), .SHIFT(WEIGHT_FRAC)) u_round (
      .sums(sums_q), .values(conv), .saturated
  );

  delay_line #(.WIDTH(1), .DEPTH(dgcnn_pkg::MAC_STAGES)) u_valid (.clk, .rst, .d(s_valid), .q(m_valid));
  delay_line #(.WIDTH(1 + BEAT), .DEPTH(dgcnn_pkg::MAC_STAGES - 2)) u_output (
      .clk, .rst(1'b0), .d({|saturated, conv}), .q({m_saturated, m_conv})
  );
endmodule
