// Adds up (xa + wb)(xb + wa) over the pairs (a, b) of a vector, and over a window's steps, in dot_stages cycles.
// That is the dot product plus the sums of xa * xb and of wa * wb, with half the multipliers.
// A depthwise step has zeros for the vector and for each wb, and puts this channel's own taps in the place of xa.
module dot_unit #(
    parameter  int VEC_SIZE = 4,
    localparam int TAPS     = cnn_pkg::taps(VEC_SIZE),
    localparam int SUM      = cnn_pkg::SUM
) (
    input  logic                   clk,
    input  logic                   depthwise,   // these two hold for a pass
    input  logic                   largest,     // keep the largest step, which must fit an int16
    input  logic [VEC_SIZE*16-1:0] vector,
    input  logic [    TAPS*16-1:0] own,
    input  logic [ VEC_SIZE*8-1:0] weights,
    input  logic                   accumulate,  // these two come dot_stages - 1 after their step's data
    input  logic                   first,
    output logic [        SUM-1:0] sum          // it wraps
);
  localparam int PAIRS = VEC_SIZE / 2;

  // A tree of registers: node n adds nodes 2n and 2n + 1, and the leaves multiply.
  for (genvar n = 2 * PAIRS - 1; n > 0; n--) begin : g_node
    logic [SUM-1:0] value_q;
    if (n >= PAIRS) begin : g_leaf
      localparam int P = n - PAIRS;
      logic signed [16:0] a_q, b_q;
      logic signed [15:0] xa, xb;
      logic signed [7:0] wa, wb;
      assign xa = P < TAPS && depthwise ? own[P%TAPS*16+:16] : vector[P*32+:16];
      assign xb = vector[P*32+16+:16];
      assign {wb, wa} = weights[P*16+:16];
      always_ff @(posedge clk) begin
        value_q <= SUM'(64'(a_q) * 64'(b_q));
        a_q     <= 17'(xa) + 17'(wb);
        b_q     <= 17'(xb) + 17'(wa);
      end
    end else begin : g_adder
      always_ff @(posedge clk) value_q <= g_node[2*n].value_q + g_node[2*n+1].value_q;
    end
  end

  logic [SUM-1:0] term;
  assign term = g_node[1].value_q;

  always_ff @(posedge clk)
    if (accumulate && (first || !largest || $signed(term[15:0]) > $signed(sum[15:0])))
      sum <= first || largest ? term : sum + term;
endmodule
