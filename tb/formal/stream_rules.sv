// The handshake rule: an offer stands, unchanged, until it is taken.
module stream_rules #(
    parameter int WIDTH   = 1,  // bits of the payload
    parameter bit ASSUMED = 0   // the stream is an input of the block
) (
    input  logic             clk,
    input  logic             rst,
    input  logic             valid,
    input  logic             ready,
    input  logic [WIDTH-1:0] payload,
    output logic             fresh     // the first cycle of an offer
);
  logic stalled_q;
  logic [WIDTH-1:0] payload_q;
  always_ff @(posedge clk) begin
    stalled_q <= !rst && valid && !ready;
    payload_q <= payload;
  end
  assign fresh = valid && !stalled_q;

  always_comb
    if (!rst && stalled_q) begin
      if (ASSUMED) assume (valid && payload == payload_q);
      else held: assert (valid && payload == payload_q);
      resumes: cover (ready);
    end
endmodule
