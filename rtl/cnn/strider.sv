// A value that follows a loop nest: with each step it gains the jump of the loop that advances.
// In the cycle after a step it still shows that step's value.
module strider #(
    parameter int LOOPS = 3,
    parameter int WIDTH = 8
) (
    input  logic                   clk,
    input  logic                   start,    // never with a step
    input  logic [      WIDTH-1:0] first,
    input  logic [LOOPS*WIDTH-1:0] jumps,
    input  logic [      LOOPS-1:0] carries,  // bit 0 is the step; bit n says that all loops inside loop n end
    output logic [      WIDTH-1:0] value
);
  logic [WIDTH-1:0] jump_q;
  logic stepped_q;

  always_ff @(posedge clk) begin
    if (start) value <= first;
    else if (stepped_q) value <= value + jump_q;

    stepped_q <= carries[0];
    if (carries[0]) begin
      jump_q <= jumps[0+:WIDTH];
      for (int i = 1; i < LOOPS; i++) if (carries[i]) jump_q <= jumps[i*WIDTH+:WIDTH];
    end
  end
endmodule
