// Gives the total of a row's values, or the largest, 1 + log2(LANES) cycles after the last of them. None is negative.
module row_reducer #(
    parameter int LANES = 4
) (
    input  logic                clk,
    input  logic                rst,
    input  logic                start,      // of a pass; the next two hold from then
    input  logic                largest,    // then only 16 bits of each value count
    input  logic [        31:0] row_start,
    input  logic                s_valid,
    input  logic                s_last,
    input  logic [LANES*32-1:0] s_values,
    output logic                m_valid,
    output logic [        48:0] m_total
);
  localparam int LEVELS = $clog2(LANES);

  function automatic logic [48:0] joined(input logic by_size, input logic [48:0] a, input logic [48:0] b);
    joined = !by_size ? a + b : 49'(a[15:0] > b[15:0] ? a[15:0] : b[15:0]);
  endfunction

  logic [LEVELS:0] valid, last;
  logic [LEVELS-1:0] valid_q, last_q;
  assign {valid, last} = {valid_q, s_valid, last_q, s_last};

  // A tree of registers: node n joins nodes 2n and 2n + 1.
  for (genvar n = 2 * LANES - 1; n > 0; n--) begin : g_node
    localparam int LEVEL = LEVELS - ($clog2(n + 1) - 1);
    logic [31+LEVEL:0] value;
    if (n >= LANES) begin : g_leaf
      assign value = s_values[(n-LANES)*32+:32];
    end else begin : g_join
      always_ff @(posedge clk)
        if (valid[LEVEL-1]) value <= (32 + LEVEL)'(joined(largest, 49'(g_node[2*n].value), 49'(g_node[2*n+1].value)));
    end
  end

  logic [48:0] so_far_q, with_these;
  assign with_these = joined(largest, so_far_q, 49'(g_node[1].value));

  always_ff @(posedge clk) begin
    {m_valid, valid_q} <= rst ? '0 : {valid[LEVELS] && last[LEVELS], valid[LEVELS-1:0]};
    last_q <= last[LEVELS-1:0];
    if (valid[LEVELS]) m_total <= with_these;
    if (start || (valid[LEVELS] && last[LEVELS])) so_far_q <= 49'(row_start);
    else if (valid[LEVELS]) so_far_q <= with_these;
  end
endmodule
