// Flow control for a pipeline that cannot stall. A credit stands for a place in the FIFO at its end:
// work takes one when it starts, and gives it back when its result leaves that FIFO.
module credit_counter #(
    parameter  int CREDITS     = 4,  // a power of two
    localparam int COUNT_WIDTH = $clog2(CREDITS) + 1
) (
    input  logic                   clk,
    input  logic                   rst,        // gives every credit back
    input  logic                   take,       // only while one is available
    input  logic                   give_back,  // only while one is in use
    output logic                   available,
    output logic [COUNT_WIDTH-1:0] in_use
);
  if (CREDITS != 1 << $clog2(CREDITS)) begin : g_bad_credits
    $error("credit_counter: CREDITS must be a power of two");
  end

  assign available = !in_use[COUNT_WIDTH-1];  // the top bit is set only at CREDITS

  always_ff @(posedge clk)
    if (rst) in_use <= '0;
    else if (take != give_back) in_use <= take ? in_use + 1'b1 : in_use - 1'b1;
endmodule
