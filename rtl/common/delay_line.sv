// Delays a value by DEPTH cycles. Control signals take the reset; data lines tie it low, so that
// they map to shift-register LUTs.
module delay_line #(
    parameter int WIDTH = 1,  // bits of the value
    parameter int DEPTH = 1   // cycles; 0 is a wire
) (
    input  logic             clk,
    input  logic             rst,  // clears every stage
    input  logic [WIDTH-1:0] d,    // now
    output logic [WIDTH-1:0] q     // DEPTH cycles ago
);
  if (DEPTH < 0) begin : g_bad_depth
    $error("delay_line: DEPTH is negative; a stage count is below its block's minimum");
  end else if (DEPTH == 0) begin : g_wire
    logic [1:0] unused;
    assign unused = {clk, rst};
    assign q = d;
  end else begin : g_registers
    for (genvar i = 0; i < DEPTH; i++) begin : g_stage
      logic [WIDTH-1:0] value_q;
      if (i == 0) begin : g_first
        always_ff @(posedge clk) value_q <= rst ? WIDTH'(0) : d;
      end else begin : g_later
        always_ff @(posedge clk) value_q <= rst ? WIDTH'(0) : g_stage[i-1].value_q;
      end
    end
    assign q = g_stage[DEPTH-1].value_q;
  end
endmodule
