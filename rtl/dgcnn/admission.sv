// The pipeline's flow control. The layers never stall, so a token may start only when the result
// FIFO has a place for it. A weight image closes the door, waits for the tokens inside to reach that
// FIFO, and then loads, so every token sees one whole set of weights.
module admission #(
    parameter  int DEPTH       = 4,  // places in the result FIFO, a power of two
    localparam int LEVEL_WIDTH = $clog2(DEPTH) + 1
) (
    input  logic                   clk,
    input  logic                   rst,
    input  logic                   flush,           // forget tokens and a partial image
    output logic                   may_start,       // a new token may enter
    input  logic                   started,         // one does
    input  logic                   delivered,       // a result leaves the FIFO
    input  logic [LEVEL_WIDTH-1:0] results,         // waiting in the FIFO
    input  logic                   weights_valid,
    output logic                   weights_ready,
    input  logic                   weights_last,    // this beat ends the image
    output logic                   weights_loaded   // a whole image is in place
);
  logic [LEVEL_WIDTH-1:0] promised;  // tokens started and not yet delivered
  logic has_place, draining_q;
  credit_counter #(.CREDITS(DEPTH)) u_credits (
      .clk, .rst(rst || flush), .take(started), .give_back(delivered), .available(has_place), .in_use(promised)
  );

  assign may_start = weights_loaded && !draining_q && has_place;

  always_ff @(posedge clk)
    if (rst || flush) begin
      draining_q    <= 1'b0;
      weights_ready <= 1'b0;
      if (rst) weights_loaded <= 1'b0;
    end else if (weights_ready) begin
      weights_ready  <= !(weights_valid && weights_last);
      weights_loaded <= weights_valid && weights_last;
    end else if (draining_q && promised == results) begin
      draining_q     <= 1'b0;
      weights_ready  <= 1'b1;
      weights_loaded <= 1'b0;
    end else if (weights_valid) begin
      draining_q <= 1'b1;
    end
endmodule
