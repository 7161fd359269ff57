// Hands on a wide value a part each cycle, the lowest first, from the next cycle. Values come PARTS cycles apart or more.
module part_splitter #(
    parameter int WIDTH = 4,  // bits of a part
    parameter int PARTS = 4   // to 64
) (
    input  logic                   clk,
    input  logic                   rst,
    input  logic                   s_valid,
    input  logic [PARTS*WIDTH-1:0] s_data,
    output logic                   m_valid,
    output logic [            5:0] m_part,
    output logic [      WIDTH-1:0] m_data
);
  logic [PARTS*WIDTH-1:0] parts_q;
  logic more;
  assign m_data = parts_q[WIDTH-1:0];
  assign more = m_valid && m_part != 6'(PARTS - 1);

  always_ff @(posedge clk) begin
    m_valid <= !rst && (s_valid || more);
    m_part  <= more ? (m_part + 1'b1) & 6'(PARTS - 1) : '0;
    if (s_valid) parts_q <= s_data;
    else if (more) parts_q <= parts_q >> WIDTH;
  end
endmodule
