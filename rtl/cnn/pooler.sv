// The maximum or the sum of each window, times a reciprocal. Padding adds nothing to either.
// Latency 4 from a window's end. One multiplier a lane.
module pooler #(
    parameter  int LANES = 2,
    parameter  int WORDS = 16,  // the most in a window, padding aside
    localparam int BEAT  = LANES * 16
) (
    input  logic            clk,
    input  logic            rst,
    input  logic            average,     // steady while beats are in flight
    input  logic [    24:0] reciprocal,  // likewise; 24 fraction bits
    input  logic            s_valid,
    input  logic            s_first,
    input  logic            s_last,
    input  logic            s_padding,   // s_data is then zero
    input  logic [BEAT-1:0] s_data,
    output logic            m_valid,
    output logic [BEAT-1:0] m_values
);
  localparam int SUM = 16 + $clog2(WORDS);

  function automatic logic [SUM-1:0] joined(input logic [SUM-1:0] so_far, input logic [15:0] word);
    logic [SUM-1:0] value;
    value = SUM'($signed({word[15] || (s_padding && !average), word[14:0]}));  // padding never wins a maximum
    if (s_first) joined = value;
    else if (average) joined = so_far + value;
    else joined = $signed(value[15:0]) > $signed(so_far[15:0]) ? value : so_far;
  endfunction

  logic valid_q, unused_saturated;
  logic [LANES*SUM-1:0] sums_q;

  always_ff @(posedge clk) begin
    valid_q <= !rst && s_valid && s_last;
    if (s_valid) for (int i = 0; i < LANES; i++) sums_q[i*SUM+:SUM] <= joined(sums_q[i*SUM+:SUM], s_data[i*16+:16]);
  end

  rescale #(.LANES(LANES), .SUM(SUM), .SCALE(25)) u_rescale (
      .clk, .rst, .shift(6'd0), .s_valid(valid_q), .s_sums(sums_q), .s_scales({LANES{reciprocal}}),
      .s_addends(BEAT'(0)), .m_valid, .m_values, .m_saturated(unused_saturated)
  );
endmodule
