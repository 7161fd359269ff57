// logit[k] = sat(round(sum_i W[k][i] * y[i], FC_FRAC) + bias[k]), and the index of the largest.
// It accumulates beats as they come and stores no token. W stays in a RAM for each class.
// Latency from the last beat: 2 + log2(LANES) + LOGIT_STAGES + ceil(log2(CLASSES) / 2).
// One multiplier for each class and lane.
module classifier #(
    parameter  int LANES     = 4,   // values in a beat
    parameter  int BEATS     = 4,   // beats in a token
    parameter  int CLASSES   = 3,   // logits
    parameter  int FC_FRAC   = 10,  // fraction bits of W, 0 to 15
    localparam int ROW_WIDTH = dgcnn_pkg::index_width(BEATS),
    localparam int FLAGS     = dgcnn_pkg::FLAGS
) (
    input  logic                  clk,
    input  logic                  rst,
    input  logic [   CLASSES-1:0] write_class,  // a write enable for each RAM; only between tokens
    input  logic [ ROW_WIDTH-1:0] write_row,    // the beat that these weights multiply
    input  logic [   LANES*8-1:0] write_data,
    input  logic [CLASSES*16-1:0] biases,       // steady while beats are in flight
    input  logic                  s_valid,      // at least two cycles after a write
    input  logic                  s_last,       // high on every BEATS-th beat
    input  logic [     FLAGS-1:0] s_flags,
    input  logic [  LANES*16-1:0] s_data,
    output logic                  m_valid,
    output logic [     FLAGS-1:0] m_flags,      // of any beat of the token, and the logits' saturation
    output logic [CLASSES*16-1:0] m_logits,
    output logic [          15:0] m_argmax
);
  localparam int DOT = 24 + $clog2(LANES);
  localparam int PRODUCTS = DOT + $clog2(BEATS);  // they add up to at most LANES * BEATS * 2^22
  localparam int TOTAL = PRODUCTS > FC_FRAC + 16 ? PRODUCTS : FC_FRAC + 16;

  if (FC_FRAC < 0 || FC_FRAC > 15) begin : g_bad_fc_frac
    $error("classifier: FC_FRAC must be 0 to 15");
  end

  // The RAMs read one beat ahead, so their latency is hidden.
  logic [ROW_WIDTH-1:0] row_d, row_q;
  logic [CLASSES*LANES*8-1:0] weights_q;

  always_comb
    if (rst || (s_valid && s_last)) row_d = '0;
    else row_d = row_q + ROW_WIDTH'(s_valid);

  always_ff @(posedge clk) row_q <= row_d;

  for (genvar k = 0; k < CLASSES; k++) begin : g_weight_ram
    logic [LANES*8-1:0] ram[BEATS];
    always_ff @(posedge clk) begin
      if (write_class[k]) ram[write_row] <= write_data;
      weights_q[k*LANES*8+:LANES*8] <= ram[row_d];
    end
  end

  // A register between each RAM and its multipliers, and one before the beat fans out to every class.
  logic beat_valid;
  logic [2+FLAGS-1:0] beat_tag;
  logic [LANES*16-1:0] beat;
  logic [CLASSES*LANES*8-1:0] weights;
  delay_line #(.WIDTH(1), .DEPTH(1)) u_beat_valid (.clk, .rst, .d(s_valid), .q(beat_valid));
  delay_line #(.WIDTH(2 + FLAGS + LANES * (16 + CLASSES * 8)), .DEPTH(1)) u_operands (
      .clk, .rst(1'b0), .d({row_q == '0, s_last, s_flags, s_data, weights_q}), .q({beat_tag, beat, weights})
  );

  logic dot_valid, dot_first, dot_last;
  logic [FLAGS-1:0] dot_flags;
  logic [CLASSES*DOT-1:0] dots;
  dot_products #(.TERMS(LANES), .COUNT(CLASSES), .TAG_WIDTH(2 + FLAGS)) u_dot_products (
      .clk, .rst,
      .s_valid(beat_valid), .s_tag(beat_tag), .s_values(beat), .s_weights(weights),
      .m_valid(dot_valid), .m_tag({dot_first, dot_last, dot_flags}), .m_sums(dots)
  );

  logic [CLASSES*TOTAL-1:0] totals_q;
  logic [FLAGS-1:0] flags_q;
  always_ff @(posedge clk)
    if (dot_valid) begin
      flags_q <= dot_flags | (dot_first ? '0 : flags_q);
      for (int k = 0; k < CLASSES; k++)
        totals_q[k*TOTAL+:TOTAL] <= TOTAL'($signed(dots[k*DOT+:DOT])) + (dot_first ? '0 : totals_q[k*TOTAL+:TOTAL]);
    end

  logic [CLASSES*16-1:0] logits_d, logits_q;
  logic [CLASSES-1:0] saturated;
  round_saturate #(.COUNT(CLASSES), .WIDTH(TOTAL), .SHIFT(FC_FRAC)) u_round (
      .sums(totals_q), .biases, .values(logits_d), .saturated
  );

  logic logits_valid;
  logic [FLAGS-1:0] logits_flags;
  delay_line #(.WIDTH(1), .DEPTH(dgcnn_pkg::LOGIT_STAGES)) u_valid (
      .clk, .rst, .d(dot_valid && dot_last), .q(logits_valid)
  );
  delay_line #(.WIDTH(FLAGS + CLASSES * 16), .DEPTH(dgcnn_pkg::LOGIT_STAGES - 1)) u_logits (
      .clk,
      .rst(1'b0),
      .d  ({flags_q | FLAGS'(|saturated) << dgcnn_pkg::FLAG_SATURATED, logits_d}),
      .q  ({logits_flags, logits_q})
  );

  argmax #(.COUNT(CLASSES), .TAG_WIDTH(FLAGS + CLASSES * 16)) u_argmax (
      .clk, .rst,
      .s_valid(logits_valid), .s_tag({logits_flags, logits_q}), .s_values(logits_q),
      .m_valid, .m_tag({m_flags, m_logits}), .m_index(m_argmax)
  );
endmodule
