// value = sat(round(sum, SHIFT) + bias) for COUNT sums side by side: ties go up, and the result is int16.
// Combinational. Rounding adds a half and drops the fraction, so each sum takes one adder, which adds bias + 1/2.
module round_saturate #(
    parameter int COUNT = 1,   // sums
    parameter int WIDTH = 26,  // bits of a signed sum, at least SHIFT + 16
    parameter int SHIFT = 6    // fraction bits to drop
) (
    input  logic [COUNT*WIDTH-1:0] sums,
    input  logic [   COUNT*16-1:0] biases,    // int16
    output logic [   COUNT*16-1:0] values,
    output logic [      COUNT-1:0] saturated  // the value was clamped
);
  localparam int WHOLE = WIDTH + 1 - SHIFT;  // bits of a result before it is clamped

  if (WIDTH < SHIFT + 16) begin : g_bad_width
    $error("round_saturate: WIDTH must be at least SHIFT + 16");
  end

  for (genvar i = 0; i < COUNT; i++) begin : g_sum
    logic signed [16:0] bias_and_half;  // with one fraction bit
    logic signed [WIDTH:0] offset;  // the same with SHIFT fraction bits; with none, the half drops out
    logic [WHOLE-1:0] whole;
    assign bias_and_half = {biases[i*16+:16], 1'b1};
    assign offset = ((WIDTH + 1)'(bias_and_half) <<< SHIFT) >>> 1;
    assign whole = WHOLE'(((WIDTH + 1)'($signed(sums[i*WIDTH+:WIDTH])) + offset) >> SHIFT);

    // It fits an int16 if bit 15 and all above it are copies of the sign.
    logic negative;
    assign negative = whole[WHOLE-1];
    assign saturated[i] = whole[WHOLE-1:15] != '0 && whole[WHOLE-1:15] != '1;
    assign values[i*16+:16] = saturated[i] ? (negative ? 16'h8000 : 16'h7FFF) : whole[15:0];
  end
endmodule
