// c = sat(round(w0*left + w1*centre + w2*right, WEIGHT_FRAC) + bias) in every lane.
// Two lanes DILATION apart see only four values p, q, r, s, so Winograd's F(2,3) serves both:
//
//   even = (r + q) * (w0 + w1 + w2)      first lane's sum  = (even + odd) / 2 + (p - r) * w0
//   odd  = (r - q) * (w0 - w1 + w2)      second lane's sum = (even - odd) / 2 + (s - q) * w2
//
// The halving is exact. Data and bias are int16, taps int8. Latency MAC_STAGES.
// Four multipliers for a pair of lanes, and three for a first lane whose second is not in the beat.
module mac_array #(
    parameter  int LANES       = 4,  // values in a beat
    parameter  int DILATION    = 1,  // left, centre and right are one row of values, this far apart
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
  localparam int SUM = 25;  // three products, each at most 2^22

  if (WEIGHT_FRAC < 0 || WEIGHT_FRAC > 7) begin : g_bad_weight_frac
    $error("mac_array: WEIGHT_FRAC must be 0 to 7");
  end

  logic signed [7:0] w0, w1, w2;
  logic signed [9:0] even_tap_q, odd_tap_q;
  logic [1:0][7:0] outer_taps_q;
  assign {w2, w1, w0} = taps;
  always_ff @(posedge clk) begin
    even_tap_q   <= 10'(w0) + 10'(w1) + 10'(w2);
    odd_tap_q    <= 10'(w0) - 10'(w1) + 10'(w2);
    outer_taps_q <= {w2, w0};
  end

  // Products are written 32 bits wide and then cut: that costs no logic, and simulates faster.
  logic [LANES*SUM-1:0] sums;
  for (genvar i = 0; i < LANES; i++) begin : g_lane
    localparam int SECOND = i / DILATION % 2;  // runs of DILATION lanes are first and second in turn

    logic signed [15:0] left, right;
    logic signed [16:0] outer_q;
    logic signed [SUM-1:0] outer_product_q, sum_q;
    logic signed [SUM:0] shared;  // even + odd, or even - odd
    assign left  = s_left[i*16+:16];
    assign right = s_right[i*16+:16];

    if (SECOND == 0) begin : g_first
      logic signed [16:0] plus_q, minus_q;
      logic signed [SUM:0] even_q, odd_q;
      always_ff @(posedge clk) begin
        plus_q  <= right + $signed(s_centre[i*16+:16]);
        minus_q <= right - $signed(s_centre[i*16+:16]);
        even_q  <= (SUM + 1)'(32'(plus_q) * even_tap_q);
        odd_q   <= (SUM + 1)'(32'(minus_q) * odd_tap_q);
      end
      assign shared = even_q + odd_q;
    end else begin : g_second
      logic [15:0] unused_centre;  // it is the first lane's right
      assign unused_centre = s_centre[i*16+:16];
      assign shared = g_lane[i-DILATION].g_first.even_q - g_lane[i-DILATION].g_first.odd_q;
    end

    always_ff @(posedge clk) begin
      outer_q <= SECOND == 0 ? left - right : right - left;
      outer_product_q <= SUM'(32'(outer_q) * $signed(outer_taps_q[SECOND]));
      sum_q <= outer_product_q + SUM'(shared >> 1);
    end
    assign sums[i*SUM+:SUM] = sum_q;
  end

  logic [BEAT-1:0] conv;
  logic [LANES-1:0] saturated, saturated_q;
  round_saturate #(.COUNT(LANES), .WIDTH(SUM), .SHIFT(WEIGHT_FRAC)) u_round (
      .sums(sums), .biases({LANES{bias}}), .values(conv), .saturated
  );

  delay_line #(.WIDTH(1), .DEPTH(dgcnn_pkg::MAC_STAGES)) u_valid (.clk, .rst, .d(s_valid), .q(m_valid));
  delay_line #(.WIDTH(LANES + BEAT), .DEPTH(dgcnn_pkg::MAC_STAGES - 3)) u_output (
      .clk, .rst(1'b0), .d({saturated, conv}), .q({saturated_q, m_conv})
  );
  assign m_saturated = |saturated_q;
endmodule
