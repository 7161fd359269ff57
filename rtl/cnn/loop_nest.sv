// Counts through nested loops, the innermost first. After the last step it is back at the first.
module loop_nest #(
    parameter int LOOPS = 3,
    parameter int WIDTH = 2   // bits of a count
) (
    input  logic                   clk,
    input  logic                   start,
    input  logic [LOOPS*WIDTH-1:0] counts,  // each less one; they hold from the start
    input  logic                   step,
    output logic [      LOOPS-1:0] ends     // this step is the last of that loop, and of all inside it
);
  logic [LOOPS-1:0] last_q, reached;
  assign reached = LOOPS'({ends, 1'b1});

  for (genvar i = 0; i < LOOPS; i++) begin : g_loop
    logic [WIDTH-1:0] count, left_q;
    assign count = counts[i*WIDTH+:WIDTH];
    assign ends[i] = &last_q[i:0];

    always_ff @(posedge clk)
      if (start || (step && reached[i])) begin
        left_q    <= start || last_q[i] ? count : left_q - 1'b1;
        last_q[i] <= start || last_q[i] ? count == '0 : left_q == WIDTH'(1);
      end
  end
endmodule
