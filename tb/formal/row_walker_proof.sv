// Row n leaves once, in its turn, at start + n * stride, and the walk ends after images * height rows.
module row_walker_proof #(
    parameter int BITS    = 2,
    parameter int ADDRESS = 5
) (
    input logic clk, rst, m_ready,
    input logic [ADDRESS-1:0] start,
    input logic [BITS-1:0] stride, images, height
);
  logic m_valid;
  logic [ADDRESS-1:0] m_word;
  logic [2*BITS-1:0] m_row;
  row_walker #(.BITS(BITS), .ADDRESS(ADDRESS)) dut (.*);
  steady_rule #(.WIDTH(ADDRESS + 3 * BITS)) u_shape (.clk, .free(rst), .value({start, stride, images, height}));
  stream_rules #(.WIDTH(ADDRESS + 2 * BITS)) u_out (
      .valid(m_valid), .ready(m_ready), .payload({m_word, m_row}), .fresh(), .*
  );

  logic [2*BITS:0] rows, taken_q;
  assign rows = images * height;
  always_ff @(posedge clk) taken_q <= rst ? '0 : taken_q + (m_valid && m_ready);

  always_comb
    if (!rst) begin
      each_row_once: assert (m_valid == (taken_q < rows) && m_row == taken_q);
      right_address: assert (m_word == ADDRESS'(start + taken_q * stride));

      inv_rows: assert (dut.rows_q == rows && taken_q <= rows);

      ends: cover (!m_valid && images > 1 && height > 1);
    end
endmodule
