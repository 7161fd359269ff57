// COUNT exact dot products of one int16 vector with COUNT int8 vectors, a new set each cycle.
// Latency 1 + log2(TERMS). COUNT * TERMS multipliers, each feeding a registered adder tree.
module dot_products #(
    parameter  int TERMS     = 4,  // values in a vector, a power of two
    parameter  int COUNT     = 2,  // weight vectors
    parameter  int TAG_WIDTH = 1,  // bits that travel with a set
    localparam int LEVELS    = $clog2(TERMS),
    localparam int SUM_WIDTH = 24 + LEVELS
) (
    input  logic                       clk,
    input  logic                       rst,
    input  logic                       s_valid,
    input  logic [      TAG_WIDTH-1:0] s_tag,
    input  logic [       TERMS*16-1:0] s_values,
    input  logic [  COUNT*TERMS*8-1:0] s_weights,  // vector k at k * TERMS * 8
    output logic                       m_valid,
    output logic [      TAG_WIDTH-1:0] m_tag,
    output logic [COUNT*SUM_WIDTH-1:0] m_sums
);
  if (TERMS != 1 << LEVELS) begin : g_bad_terms
    $error("dot_products: TERMS must be a power of two");
  end

  for (genvar k = 0; k < COUNT; k++) begin : g_vector
    logic [TERMS*8-1:0] weights;
    assign weights = s_weights[k*TERMS*8+:TERMS*8];

    for (genvar level = 0; level <= LEVELS; level++) begin : g_level
      for (genvar i = 0; i < 1 << LEVELS - level; i++) begin : g_node
        logic signed [23+level:0] sum_q;
        if (level == 0) begin : g_multiply
          always_ff @(posedge clk)
            sum_q <= 24'(32'($signed(s_values[i*16+:16])) * $signed(weights[i*8+:8]));
        end else begin : g_add
          always_ff @(posedge clk)
            sum_q <= g_level[level-1].g_node[2*i].sum_q + g_level[level-1].g_node[2*i+1].sum_q;
        end
      end
    end
    assign m_sums[k*SUM_WIDTH+:SUM_WIDTH] = g_level[LEVELS].g_node[0].sum_q;
  end

  delay_line #(.WIDTH(1), .DEPTH(LEVELS + 1)) u_valid (.clk, .rst, .d(s_valid), .q(m_valid));
  delay_line #(.WIDTH(TAG_WIDTH), .DEPTH(LEVELS + 1)) u_tag (.clk, .rst(1'b0), .d(s_tag), .q(m_tag));
endmodule
