// The buffers that loads fill, and the pipeline that a pass runs through. Only the scanner ever waits.
//
//   scanner - input buffer - convolver - finisher - result packer - words
//             range walker - where they go
module cnn_datapath #(
    parameter int VEC_SIZE      = 2,
    parameter int CU_NUM        = 4,
    parameter int WEIGHT_DEPTH  = 64,
    parameter int INPUT_DEPTH   = 64,
    parameter int OPERAND_DEPTH = 64
) (
    input  logic                           clk,
    input  logic                           rst,
    input  logic [                    6:0] put,          // from the placer
    input  logic [                   23:0] put_place,
    input  logic [                    5:0] put_part,
    input  logic [                  511:0] put_word,
    input  logic [cnn_pkg::SETUP_BITS-1:0] setup,        // from the pass sequencer
    input  logic [  cnn_pkg::RUN_BITS-1:0] run,
    input  logic                           start,
    output logic                           scanning,
    output logic                           walking,      // some of the pass's ranges are still to be given
    output logic                           saturation,
    output logic                           range_valid,  // a range to write
    input  logic                           range_ready,
    output logic [                   25:0] range_word,
    output logic [                   17:0] range_count,
    output logic                           m_valid,      // the words for the ranges
    input  logic                           m_ready,
    output logic [                  511:0] m_word
);
  localparam int WORDS = cnn_pkg::beat_words(CU_NUM), TAPS = cnn_pkg::taps(VEC_SIZE), SUM = cnn_pkg::SUM;
  localparam int ENTRY = $clog2(WEIGHT_DEPTH), INPUT = $clog2(INPUT_DEPTH);

  cnn_pkg::setup_t what;
  cnn_pkg::run_t where;
  logic depthwise, largest;
  assign {what, where} = {setup, run};
  assign {depthwise, largest} = {what.depthwise, what.largest};

  // From memory, with a register on the way to the buffers, which lie far apart
  logic [CU_NUM*16-1:0] gathered, beat;
  logic [511:0] word;
  logic [23:0] place;
  logic [INPUT-1:0] input_place;
  logic [6:0] put_beat, put_q;
  logic [5:0] part;
  gatherer #(.WIDTH(CU_NUM * 16 / WORDS), .COUNT(WORDS)) u_gatherer (
      .clk, .valid(put != '0), .piece(put_word[CU_NUM*16/WORDS-1:0]), .whole(gathered)
  );
  always_ff @(posedge clk) begin
    {put_q, place, part} <= {put, put_place, put_part};
    put_beat <= put & {7{32'(put_place) % WORDS == WORDS - 1}};
    if (put != '0 && !put[cnn_pkg::TARGET_WEIGHTS]) beat <= gathered;
    if (put != '0) word <= put_word;
    if (put[cnn_pkg::TARGET_INPUT]) input_place <= INPUT'(32'(put_place) / WORDS);
  end

  logic [CU_NUM-1:0] rows;
  logic [VEC_SIZE-1:0] columns;
  logic [CU_NUM*8-1:0] by_row;
  logic [511:0] by_column;
  logic [15:0] entry;
  logic transposed;
  weight_router #(.VEC_SIZE(VEC_SIZE), .CU_NUM(CU_NUM)) u_router (
      .put_weights(put_q[cnn_pkg::TARGET_WEIGHTS]), .put_keys(put_beat[cnn_pkg::TARGET_KEYS]),
      .put_values(put_beat[cnn_pkg::TARGET_VALUES]), .*
  );

  // The windows
  logic [cnn_pkg::WINDOW_BITS-1:0] step_window, window;
  logic [15:0] step_beat, step_entry;
  logic [TAPS-1:0] step_inside;
  logic [5:0] step_part;
  logic may_finish, finishing, step_valid, step_first, step_last;
  scanner #(.CU_NUM(CU_NUM), .PARTS(CU_NUM / VEC_SIZE), .TAPS(TAPS)) u_scanner (
      .m_valid(step_valid), .m_first(step_first), .m_last(step_last), .m_beat(step_beat), .m_part(step_part),
      .m_inside(step_inside), .m_entry(step_entry), .m_window(step_window), .*
  );

  logic [VEC_SIZE*16-1:0] vector;
  logic [TAPS*CU_NUM*16-1:0] beats;
  input_buffer #(.VEC_SIZE(VEC_SIZE), .CU_NUM(CU_NUM), .DEPTH(INPUT_DEPTH)) u_inputs (
      .write(put_beat[cnn_pkg::TARGET_INPUT]), .write_address(input_place), .write_data(beat),
      .s_valid(step_valid), .s_beat(step_beat[INPUT-1:0]), .s_part(step_part), .s_inside(step_inside), .*
  );

  logic [CU_NUM*SUM-1:0] sums;
  logic [SUM-1:0] excess;
  logic [ENTRY-1:0] s_entry;
  logic s_valid, s_first, s_last, sums_valid;
  delay_line #(.WIDTH(3 + ENTRY), .DEPTH(cnn_pkg::INPUT_STAGES - cnn_pkg::RAM_STAGES)) u_to_array (
      .clk, .rst, .d({step_valid, step_first, step_last, step_entry[ENTRY-1:0]}), .q({s_valid, s_first, s_last, s_entry})
  );
  convolver #(.VEC_SIZE(VEC_SIZE), .CU_NUM(CU_NUM), .DEPTH(WEIGHT_DEPTH)) u_convolver (
      .entry(entry[ENTRY-1:0]), .m_valid(sums_valid), .m_sums(sums), .m_excess(excess), .*
  );
  delay_line #(.WIDTH(cnn_pkg::WINDOW_BITS), .DEPTH(cnn_pkg::INPUT_STAGES + cnn_pkg::dot_stages(VEC_SIZE))) u_to_sums (
      .clk, .rst(1'b0), .d(step_window), .q(window)
  );

  logic [VEC_SIZE*16-1:0] result;
  logic result_valid, result_last;
  finisher #(.VEC_SIZE(VEC_SIZE), .CU_NUM(CU_NUM), .OPERAND_DEPTH(OPERAND_DEPTH)) u_finisher (
      .put_operand(put_beat[cnn_pkg::TARGET_OPERAND]), .put_channels(put_q[cnn_pkg::TARGET_CHANNELS]),
      .put_table(put_q[cnn_pkg::TARGET_TABLE]),
      .s_valid(sums_valid), .s_sums(sums), .s_excess(excess), .s_window(window),
      .m_valid(result_valid), .m_last(result_last), .m_vector(result), .*
  );

  // To memory. The ranges take their counts from the scan, so there is always a word for each place.
  result_packer #(.VEC_SIZE(VEC_SIZE), .CU_NUM(CU_NUM), .DEPTH(cnn_pkg::RESULT_DEPTH)) u_packer (
      .s_valid(result_valid), .s_last(result_last), .s_vector(result), .*
  );

  logic [44:0] outer_counts, unused_window_counts;
  logic [14:0] column_count;
  logic unused_last;
  assign {outer_counts, column_count, unused_window_counts} = where.counts;
  always_ff @(posedge clk) range_count <= (what.contiguous ? 18'(column_count) + 1'b1 : 18'd1) << $clog2(WORDS);

  range_walker #(.COUNT(15), .OFFSET(26)) u_ranges (
      .clk, .rst, .start(start && !what.reduces), .first(what.output_start), .jumps(what.output_jumps), .walking,
      .counts({outer_counts, what.contiguous ? 15'd0 : column_count}),
      .m_valid(range_valid), .m_ready(range_ready), .m_word(range_word), .m_last(unused_last)
  );

  logic [cnn_pkg::SETUP_BITS+cnn_pkg::RUN_BITS+61:0] unused;
  assign unused = {what, where, put_beat, put_q, entry, step_entry, step_beat};
endmodule
