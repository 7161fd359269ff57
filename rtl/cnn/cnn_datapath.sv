// One pass, from the reader's words to the writer's.
//
//   row fetcher - line buffer -+- convolver -+- rescale - activation - line buffer - pooler
//        |                     +---- LRN ----+     |          |
//        +- operand -------------------------------+----------+
module cnn_datapath #(
    parameter int VEC_SIZE     = 2,    // as in cnn_engine.sv
    parameter int CU_NUM       = 4,
    parameter int WEIGHT_DEPTH = 64,
    parameter int INPUT_DEPTH  = 256,
    parameter int POOL_DEPTH   = 64
) (
    input  logic                          clk,
    input  logic                          rst,          // whenever no pass is running
    input  logic [cnn_pkg::PASS_BITS-1:0] descriptor,   // legal, and steady from the load on
    input  logic [                  15:0] row_words,
    input  logic                          loading,      // words are parameters, and all are taken
    output logic                          read_valid,   // ranges for the reader
    input  logic                          read_ready,
    output logic [                  26:0] read_word,
    output logic [                  15:0] read_count,
    input  logic                          s_valid,      // its words
    output logic                          s_ready,
    input  logic [                 511:0] s_data,
    output logic                          write_valid,  // ranges for the writer
    input  logic                          write_ready,
    output logic [                  26:0] write_word,
    output logic [                  15:0] write_count,
    output logic                          m_valid,      // their words
    input  logic                          m_ready,
    output logic [                 511:0] m_data,
    output logic                          saturation,   // a value was clamped
    output logic                          array_busy    // a window is moving
);
  localparam int BEAT = CU_NUM * 16;
  localparam int PARTS = CU_NUM / VEC_SIZE;
  localparam int SUM = cnn_pkg::SUM;

  cnn_pkg::pass_t pass;
  assign pass = descriptor;

  logic [cnn_pkg::PASS_BITS-1:0] unused_fields;
  assign unused_fields = pass;

  // Rows in
  logic input_valid, input_ready, operand_valid, operand_ready, uses_operand, is_input, has_operand;
  logic [26:0] input_word, operand_word;
  logic [31:0] input_row, unused_operand_row, unused_output_row;
  logic [32:0] row_limit, unused_pool_limit;
  logic [BEAT-1:0] operand;
  logic may_convolve, convolving, sums_valid;

  assign uses_operand = pass.add || pass.gate;

  row_walker #(.BITS(16), .ADDRESS(27)) u_input_rows (
      .clk, .rst, .start(27'(pass.input_start)), .stride(pass.input_stride),
      .images(pass.images), .height(pass.height),
      .m_valid(input_valid), .m_ready(input_ready), .m_word(input_word), .m_row(input_row)
  );
  row_walker #(.BITS(16), .ADDRESS(27)) u_operand_rows (
      .clk, .rst, .start(27'(pass.operand_start)), .stride(pass.operand_stride),
      .images(pass.images), .height(pass.conv_height),
      .m_valid(operand_valid), .m_ready(operand_ready), .m_word(operand_word), .m_row(unused_operand_row)
  );
  row_fetcher #(.WIDTH(BEAT), .DEPTH(POOL_DEPTH), .BITS(16), .ADDRESS(27), .OPEN(128)) u_row_fetcher (
      .clk, .rst, .input_words(row_words), .operand_words(pass.conv_width),
      .input_valid(input_valid && 33'(input_row) < row_limit), .input_ready, .input_word,
      .operand_valid(operand_valid && uses_operand), .operand_ready, .operand_word,
      .ask_valid(read_valid), .ask_ready(read_ready), .ask_word(read_word), .ask_count(read_count),
      .s_valid, .s_ready, .s_data(s_data[BEAT-1:0]), .is_input,
      .has_operand, .claim(convolving && uses_operand), .take(sums_valid && uses_operand), .operand
  );

  logic tap_valid, tap_first, tap_last, unused_tap_padding, unused_input_ready;
  logic [15:0] tap_part, unused_part_bits;
  logic [BEAT-1:0] tap;
  window_buffer #(.WIDTH(BEAT), .DEPTH(INPUT_DEPTH), .PARTS(PARTS), .BITS(16)) u_input_buffer (
      .clk, .rst, .images(pass.images), .height(pass.height), .width(pass.width), .row_words,
      .rows(pass.conv_rows), .out_height(pass.conv_height), .out_width(pass.conv_width), .window(pass.conv_window),
      .first_part(16'(pass.first_part)), .parts(pass.parts),
      .row_limit, .s_valid(is_input), .s_ready(unused_input_ready), .s_data(s_data[BEAT-1:0]),
      .may_start(may_convolve && (has_operand || !uses_operand)), .started(convolving),
      .m_valid(tap_valid), .m_first(tap_first), .m_last(tap_last), .m_padding(unused_tap_padding),
      .m_part(tap_part), .m_data(tap)
  );
  assign array_busy = tap_valid;
  assign unused_part_bits = tap_part;

  // Convolution, or LRN in its place
  logic conv_valid, lrn_valid;
  logic [CU_NUM*SUM-1:0] conv_sums, sums;
  logic [CU_NUM*24-1:0] conv_scales, lrn_factors;
  logic [BEAT-1:0] lrn_values;

  convolver #(.VEC_SIZE(VEC_SIZE), .CU_NUM(CU_NUM), .DEPTH(WEIGHT_DEPTH)) u_convolver (
      .clk, .rst, .loading, .load_valid(loading && s_valid && !pass.lrn), .load_data(s_data),
      .s_valid(tap_valid && !pass.lrn), .s_first(tap_first), .s_last(tap_last),
      .s_values(tap[32'(tap_part)%PARTS*VEC_SIZE*16+:VEC_SIZE*16]),
      .m_valid(conv_valid), .m_sums(conv_sums), .scales(conv_scales)
  );
  lrn #(.LANES(CU_NUM)) u_lrn (
      .clk, .rst, .loading, .load_valid(loading && s_valid && pass.lrn), .load_data(s_data[47:0]),
      .reach(pass.lrn_reach), .s_valid(tap_valid && pass.lrn), .s_first(tap_first), .s_last(tap_last),
      .s_block(tap_part[$clog2(PARTS)+:2] + {1'b0, !pass.lrn_below}), .s_data(tap),
      .m_valid(lrn_valid), .m_values(lrn_values), .m_factors(lrn_factors)
  );

  // An LRN factor has 20 fraction bits where a scale has 24, so its value moves up by four.
  assign sums_valid = conv_valid || lrn_valid;
  always_comb begin
    sums = conv_sums;
    if (pass.lrn) for (int k = 0; k < CU_NUM; k++) sums[k*SUM+:SUM] = SUM'($signed({lrn_values[k*16+:16], 4'd0}));
  end

  logic z_valid, z_saturated, y_valid;
  logic [BEAT-1:0] z, gated, y;
  rescale #(.LANES(CU_NUM), .SUM(SUM), .SCALE(24)) u_rescale (
      .clk, .rst, .shift(pass.operand_shift), .s_valid(sums_valid), .s_sums(sums),
      .s_scales(pass.lrn ? lrn_factors : conv_scales), .s_addends(pass.add ? operand : '0),
      .m_valid(z_valid), .m_values(z), .m_saturated(z_saturated)
  );
  assign saturation = z_valid && z_saturated;

  delay_line #(.WIDTH(BEAT), .DEPTH(3)) u_gated (.clk, .rst(1'b0), .d(operand), .q(gated));
  activation #(.LANES(CU_NUM)) u_activation (
      .clk, .rst, .gated(pass.gate), .relu(pass.relu),
      .s_valid(z_valid), .s_values(z), .s_operands(gated), .m_valid(y_valid), .m_values(y)
  );

  // Pooling
  logic pixel_valid, pixel_ready, may_pool, pooling, cell_valid, cell_first, cell_last, cell_padding, pooled_valid;
  logic [BEAT-1:0] pixel, cell_word, pooled, result;
  logic [15:0] unused_cell_part;

  reserved_fifo #(.WIDTH(BEAT), .DEPTH(32)) u_pixels (
      .clk, .rst, .may_start(may_convolve), .started(convolving), .s_valid(y_valid), .s_data(y),
      .m_valid(pixel_valid), .m_ready(pixel_ready), .m_data(pixel)
  );
  window_buffer #(.WIDTH(BEAT), .DEPTH(POOL_DEPTH), .PARTS(1), .BITS(16)) u_pool_buffer (
      .clk, .rst, .images(pass.images), .height(pass.conv_height), .width(pass.conv_width),
      .row_words(pass.conv_width), .rows(pass.pool_rows),
      .out_height(pass.pool_height), .out_width(pass.pool_width), .window(pass.pool_window),
      .first_part(16'd0), .parts(16'd1),
      .row_limit(unused_pool_limit), .s_valid(pixel_valid), .s_ready(pixel_ready), .s_data(pixel),
      .may_start(may_pool), .started(pooling),
      .m_valid(cell_valid), .m_first(cell_first), .m_last(cell_last), .m_padding(cell_padding),
      .m_part(unused_cell_part), .m_data(cell_word)
  );
  pooler #(.LANES(CU_NUM), .WORDS(POOL_DEPTH)) u_pooler (
      .clk, .rst, .average(pass.average), .reciprocal(pass.reciprocal),
      .s_valid(cell_valid), .s_first(cell_first), .s_last(cell_last), .s_padding(cell_padding), .s_data(cell_word),
      .m_valid(pooled_valid), .m_values(pooled)
  );

  // Rows out
  reserved_fifo #(.WIDTH(BEAT), .DEPTH(16)) u_results (
      .clk, .rst, .may_start(may_pool), .started(pooling), .s_valid(pooled_valid), .s_data(pooled),
      .m_valid, .m_ready, .m_data(result)
  );
  row_walker #(.BITS(16), .ADDRESS(27)) u_output_rows (
      .clk, .rst, .start(27'(pass.output_start)), .stride(pass.output_stride),
      .images(pass.images), .height(pass.pool_height),
      .m_valid(write_valid), .m_ready(write_ready), .m_word(write_word), .m_row(unused_output_row)
  );
  assign write_count = pass.pool_width;
  assign m_data = 512'(result);
endmodule
