// value = sat(round(sum, SHIFT) + bias) for COUNT sums side by side: ties go up, and the result is int16.
// Combinational. One adder for each sum, since the half that rounds fits below the bias.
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
  localparam int HIGH = WIDTH - SHIFT - 14;  // bits from the int16's sign upward

  if (WIDTH < SHIFT + 16) begin : g_bad_width
    $error("round_saturate: WIDTH must be at least SHIFT + 16");
  end

  for (genvar i = 0; i < COUNT; i++) begin : g_sum
    logic signed [WIDTH:0] offset;
    logic [HIGH-1:0] high;
    logic [14:0] low;
    assign offset = (WIDTH + 1)'($signed({biases[i*16+:16], 1'b1})) <<< SHIFT >>> 1;
    assign {high, low} = (HIGH + 15)'(((WIDTH + 1)'($signed(sums[i*WIDTH+:WIDTH])) + offset) >> SHIFT);
    assign saturated[i] = high != '0 && high != '1;
    assign values[i*16+:16] = saturated[i] ? {high[HIGH-1], {15{!high[HIGH-1]}}} : {high[0], low};
  end
endmodule
