// A FIFO of wide words that gives one every second cycle, from a register of its own: its block RAMs lie far apart.
module descriptor_queue #(
    parameter int WIDTH = 8,
    parameter int DEPTH = 4
) (
    input  logic             clk,
    input  logic             rst,
    input  logic             s_valid,  // only while it has fewer than DEPTH
    input  logic [WIDTH-1:0] s_data,
    output logic             m_valid,
    input  logic             m_ready,
    output logic [WIDTH-1:0] m_data
);
  logic [WIDTH-1:0] oldest;
  logic [$clog2(DEPTH):0] unused_level;
  logic oldest_valid, unused_ready;

  stream_fifo #(.WIDTH(WIDTH), .DEPTH(DEPTH)) u_fifo (
      .s_ready(unused_ready), .m_valid(oldest_valid), .m_ready(!m_valid), .m_data(oldest), .level(unused_level), .*
  );

  always_ff @(posedge clk) begin
    if (!m_valid) m_data <= oldest;
    m_valid <= !rst && (m_valid ? !m_ready : oldest_valid);
  end
endmodule
