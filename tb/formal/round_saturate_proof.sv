// value = sat(floor(sum / 2^shift + 1/2) + bias) for every sum and bias, at every shift from FIRST to LAST.
// The floor is stated as two inequalities, so nothing here rounds or shifts right.
module round_saturate_proof #(
    parameter int COUNT = 1,
    parameter int WIDTH = 26,
    parameter int FIRST = 0,
    parameter int LAST  = WIDTH < 31 ? WIDTH - 16 : 15
) (
    input logic [COUNT-1:0][WIDTH-1:0] sums,
    input logic [COUNT-1:0][15:0] biases
);
  typedef logic signed [WIDTH+2:0] wide_t;

  logic [LAST:FIRST][COUNT-1:0] exact, flagged, negative_tie, over, under;
  for (genvar shift = FIRST; shift <= LAST; shift++) begin : g_shift
    localparam wide_t HALF = wide_t'(2 ** shift), ONE = 2 * HALF;

    logic [COUNT-1:0][15:0] values;
    logic [COUNT-1:0] saturated;
    round_saturate #(.COUNT(COUNT), .WIDTH(WIDTH), .SHIFT(shift)) dut (.*);

    for (genvar i = 0; i < COUNT; i++) begin : g_sum
      wide_t raised, value;  // sum / 2^shift + 1/2 + bias and the result, both times ONE
      assign raised = wide_t'($signed({sums[i], 1'b0})) + (HALF + wide_t'($signed({biases[i], (shift + 1)'(0)})));
      assign value = wide_t'($signed({values[i], (shift + 1)'(0)}));
      assign over[shift][i] = raised >= 32768 * ONE;
      assign under[shift][i] = raised < -32768 * ONE;

      assign exact[shift][i] = over[shift][i] ? values[i] == 16'h7fff
                             : under[shift][i] ? values[i] == 16'h8000
                             : value <= raised && raised < value + ONE;
      assign flagged[shift][i] = saturated[i] == (over[shift][i] || under[shift][i]);
      assign negative_tie[shift][i] = value == raised && value < 0;
    end
  end

  always_comb begin
    rounds: assert (&exact);
    flags: assert (&flagged);

    negative_ties: cover (|negative_tie);
    top_rails: cover (&over);
    bottom_rails: cover (&under);
  end
endmodule
