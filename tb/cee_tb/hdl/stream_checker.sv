// Stops the simulation when a valid/ready channel breaks the handshake's rules.
module stream_checker #(
    parameter int WIDTH = 1
) (
    input logic             clk,
    input logic             rst,
    input logic             valid,
    input logic             ready,
    input logic [WIDTH-1:0] payload
);
  logic stalled_q;
  logic [WIDTH-1:0] payload_q;

  always @(posedge clk) begin
    stalled_q <= !rst && valid && !ready;
    if (valid) payload_q <= payload;
    if (rst === 1'b0 && $time != 0) begin  // at time 0 the inputs are still noise
      if (^{valid, ready} === 1'bx) $fatal(1, "at %0d ns, %m: valid or ready is X", $time);
      if (stalled_q && !valid) $fatal(1, "at %0d ns, %m: valid fell during a stall", $time);
      if (stalled_q && payload !== payload_q)
        $fatal(1, "at %0d ns, %m: the payload changed during a stall", $time);
    end
  end
endmodule
