// Walks a sliding window along one axis: over the kernel's taps, and over the outputs.
// A step on the last tap, or the last output, goes back to the first.
module scan_axis #(
    parameter  int BITS     = 8,                  // of a size; the window's numbers have half as many
    localparam int SMALL    = BITS / 2,
    localparam int POSITION = BITS + SMALL + 2
) (
    input  logic               clk,
    input  logic               rst,          // go to the start; the next three inputs hold steady from here on
    input  logic [   BITS-1:0] size,         // of the input
    input  logic [   BITS-1:0] outputs,      // at least one
    input  logic [4*SMALL-1:0] window,       // {kernel, stride, dilation, padding}; a kernel is at least one
    input  logic               next_tap,
    input  logic               next_output,  // only with a step from the last tap
    output logic               last_tap,
    output logic               last_output,
    output logic               in_bounds,    // the tap is on the input, and not on its padding ...
    output logic [   BITS-1:0] position,     // ... here
    output logic [   BITS-1:0] passed        // input positions that lie before the window
);
  logic [SMALL-1:0] kernel, stride, dilation, padding, taps_left_q;
  logic [BITS-1:0] outputs_left_q;
  logic [POSITION-1:0] origin_d, origin_q, tap_q;  // two's complement

  assign {kernel, stride, dilation, padding} = window;
  assign last_tap = taps_left_q == SMALL'(1);
  assign last_output = outputs_left_q == BITS'(1);
  assign in_bounds = tap_q < POSITION'(size);
  assign position = tap_q[BITS-1:0];

  always_comb
    if (origin_q[POSITION-1]) passed = '0;
    else if (origin_q < POSITION'(size)) passed = origin_q[BITS-1:0];
    else passed = size;

  logic restart;
  assign restart = rst || (next_output && last_output);

  always_comb
    if (restart) origin_d = '0 - POSITION'(padding);
    else if (next_output) origin_d = origin_q + POSITION'(stride);
    else origin_d = origin_q;

  always_ff @(posedge clk) begin
    origin_q <= origin_d;
    if (restart) outputs_left_q <= outputs;
    else if (next_output) outputs_left_q <= outputs_left_q - 1'b1;
    if (rst || (next_tap && last_tap)) begin
      taps_left_q <= kernel;
      tap_q <= origin_d;
    end else if (next_tap) begin
      taps_left_q <= taps_left_q - 1'b1;
      tap_q <= tap_q + POSITION'(dilation);
    end
  end
endmodule
