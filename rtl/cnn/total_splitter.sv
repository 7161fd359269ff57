// total = mantissa * 4^exponent / 2^14, rounded down, with the least exponent at which the mantissa is below 2^15.
// Latency SPLIT_STAGES.
module total_splitter (
    input  logic        clk,
    input  logic        rst,
    input  logic        s_valid,
    input  logic [48:0] s_total,
    output logic        m_valid,
    output logic [14:0] m_mantissa,
    output logic [ 4:0] m_exponent
);
  // A name ends in the stage that sets it.
  logic [cnn_pkg::SPLIT_STAGES-1:1] valid_q;
  logic [48:0] total_1, total_2;
  logic [24:1] needs_1;
  logic [4:0] exponent_2;

  always_ff @(posedge clk) begin
    if (valid_q[2]) {m_mantissa, m_exponent} <= {15'({total_2, 14'd0} >> {exponent_2, 1'b0}), exponent_2};
    if (valid_q[1]) begin
      {total_2, exponent_2} <= {total_1, 5'd0};
      for (int e = 1; e <= 24; e++) if (needs_1[e]) exponent_2 <= 5'(e);
    end
    if (s_valid) begin
      total_1 <= s_total;
      for (int e = 1; e <= 24; e++) needs_1[e] <= s_total[2*e-1+:2] != '0;
    end
    {m_valid, valid_q} <= rst ? '0 : {valid_q, s_valid};
  end
endmodule
