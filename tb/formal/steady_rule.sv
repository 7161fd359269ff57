// Assumes that a setting keeps the value that it had in the last cycle in which it was free.
module steady_rule #(
    parameter int WIDTH = 1
) (
    input logic             clk,
    input logic             free,
    input logic [WIDTH-1:0] value
);
  logic [WIDTH-1:0] value_q;
  always_ff @(posedge clk) value_q <= value;
  always_comb if (!free) assume (value == value_q);
endmodule
