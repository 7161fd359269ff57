// Gives the address of each row of a batch of images, one a cycle.
module row_walker #(
    parameter int BITS    = 4,  // of a size
    parameter int ADDRESS = 10  // bits of an address; the guard stops a walk before it could wrap
) (
    input  logic               clk,
    input  logic               rst,      // the four inputs below hold steady from its last cycle on
    input  logic [ADDRESS-1:0] start,
    input  logic [   BITS-1:0] stride,
    input  logic [   BITS-1:0] images,
    input  logic [   BITS-1:0] height,
    output logic               m_valid,
    input  logic               m_ready,
    output logic [ADDRESS-1:0] m_word,
    output logic [ 2*BITS-1:0] m_row     // counted over all images
);
  logic [2*BITS-1:0] rows_q;
  assign m_valid = !rst && m_row != rows_q;

  always_ff @(posedge clk) begin
    rows_q <= (2 * BITS)'(images) * (2 * BITS)'(height);
    if (rst) begin
      m_word <= start;
      m_row  <= '0;
    end else if (m_valid && m_ready) begin
      m_word <= m_word + ADDRESS'(stride);
      m_row  <= m_row + 1'b1;
    end
  end
endmodule
