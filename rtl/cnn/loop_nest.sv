// Counts through nested loops, the innermost first. After the last step it is back at the first.
module loop_nest #(
    parameter int LOOPS = 3,
    parameter int WIDTH = 2   // bits of a count, from 2
) (
    input  logic                   clk,
    input  logic                   start,
    input  logic [LOOPS*WIDTH-1:0] counts,  // each less one; they hold from the start
    input  logic                   step,
    output logic [      LOOPS-1:0] ends     // this step is the last of that loop, and of all inside it
);
  // `ends` steers many registers, so it is one itself. For that each loop knows a turn ahead when it will be at its last.
  logic [LOOPS-1:0] last_q, next_last, reached;
  assign reached = LOOPS'({ends, 1'b1});

  for (genvar i = 0; i < LOOPS; i++) begin : g_loop
    logic [WIDTH-1:0] count, left_q;
    logic soon_q;
    assign count = counts[i*WIDTH+:WIDTH];
    assign next_last[i] = start ? count == '0 : reached[i] ? soon_q : last_q[i];

    always_ff @(posedge clk) begin
      if (start || (step && reached[i])) begin
        left_q <= start || last_q[i] ? count : left_q - 1'b1;
        soon_q <= start || last_q[i] ? count >> 1 == '0 : left_q == WIDTH'(2);
      end
      if (start || step) {last_q[i], ends[i]} <= {next_last[i], &next_last[i:0]};
    end
  end
endmodule
