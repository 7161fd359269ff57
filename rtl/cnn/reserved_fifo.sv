// A FIFO at the end of a pipeline that cannot stall. Work may start only when a place is kept for its result.
module reserved_fifo #(
    parameter int WIDTH = 8,  // bits of a word
    parameter int DEPTH = 4   // places, a power of two from 2
) (
    input  logic             clk,
    input  logic             rst,
    output logic             may_start,
    input  logic             started,    // only when it may; one word then comes, some cycles later
    input  logic             s_valid,
    input  logic [WIDTH-1:0] s_data,
    output logic             m_valid,
    input  logic             m_ready,
    output logic [WIDTH-1:0] m_data
);
  localparam int LEVEL = $clog2(DEPTH) + 1;

  logic [LEVEL-1:0] promised_q, unused_level;
  logic unused_ready;

  assign may_start = !promised_q[LEVEL-1];

  always_ff @(posedge clk) promised_q <= rst ? '0 : promised_q + LEVEL'(started) - LEVEL'(m_valid && m_ready);

  stream_fifo #(.WIDTH(WIDTH), .DEPTH(DEPTH)) u_fifo (.s_ready(unused_ready), .level(unused_level), .*);
endmodule
