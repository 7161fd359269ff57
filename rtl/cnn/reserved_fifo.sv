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
  logic [$clog2(DEPTH):0] unused_in_use, unused_level;
  logic unused_ready;

  credit_counter #(.CREDITS(DEPTH)) u_credits (
      .clk, .rst, .take(started), .give_back(m_valid && m_ready), .available(may_start), .in_use(unused_in_use)
  );

  stream_fifo #(.WIDTH(WIDTH), .DEPTH(DEPTH)) u_fifo (.s_ready(unused_ready), .level(unused_level), .*);
endmodule
