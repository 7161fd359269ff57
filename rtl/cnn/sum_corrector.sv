// Turns the array's sums into true ones, with their bias and less the row's centre, in CORRECTION_STAGES.
// The compiler takes the sum of wa * wb out of the bias. For keys and values it cannot, so a calibration window of
// zeros measures it, and gives no result.
module sum_corrector #(
    parameter  int LANES = 2,
    parameter  int PARTS = 2,
    localparam int SUM   = cnn_pkg::SUM
) (
    input  logic                 clk,
    input  logic                 rst,
    input  logic                 calibrated,     // these two hold for a pass
    input  logic                 centred,
    input  logic                 s_valid,
    input  logic                 s_calibration,
    input  logic [          5:0] s_part,
    input  logic [LANES*SUM-1:0] s_sums,
    input  logic [      SUM-1:0] s_excess,
    input  logic [LANES*SUM-1:0] biases,         // these two come RAM_STAGES later
    input  logic [         15:0] centre,
    output logic                 m_valid,
    output logic [LANES*SUM-1:0] m_sums
);
  logic [2:0] valid_q;
  logic [SUM-1:0] excess_q;
  logic [15:0] centre_q;

  always_ff @(posedge clk) begin
    {m_valid, valid_q} <= rst ? '0 : {valid_q, s_valid && !s_calibration};
    excess_q <= s_excess;
    centre_q <= centred ? centre : '0;
  end

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    logic [SUM-1:0] zeros[PARTS];
    logic [SUM-1:0] calibrated_q, true_q, biased_q;
    always_ff @(posedge clk) begin
      if (valid_q[2]) m_sums[i*SUM+:SUM] <= biased_q - SUM'(centre_q);
      if (valid_q[1]) biased_q <= true_q + biases[i*SUM+:SUM];
      if (valid_q[0]) true_q <= calibrated_q - excess_q;
      if (s_valid) calibrated_q <= s_sums[i*SUM+:SUM] - (calibrated ? zeros[32'(s_part)%PARTS] : '0);
      if (s_valid && s_calibration) zeros[32'(s_part)%PARTS] <= s_sums[i*SUM+:SUM];
    end
  end
endmodule
