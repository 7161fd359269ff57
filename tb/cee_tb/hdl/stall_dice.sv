// A seeded random bit for each cycle, the same on every simulator.
module stall_dice #(
    parameter logic [31:0] SALT = 1  // tells the dice of one harness apart
) (
    input  logic        clk,
    input  logic        rst,
    input  logic [31:0] seed,
    input  logic [31:0] chance,  // of a stall, out of 2^32
    output logic        stall
);
  logic [63:0] state_q;
  assign stall = state_q[63:32] < chance;

  // Knuth's 64-bit linear congruential generator; only its top bits are used.
  always_ff @(posedge clk)
    if (rst) state_q <= {seed, SALT};
    else state_q <= state_q * 64'd6364136223846793005 + {31'd0, SALT, 1'b1};
endmodule
