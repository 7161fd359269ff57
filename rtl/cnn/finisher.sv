// Turns a window's sums into its result, VEC_SIZE channels a cycle. The first come after FINISH_STAGES.
//
//   sums - splitter - corrector - rescale - activation - mask - result, or row unit
//                     channels' constants, operand and row unit feed the stages from the side
module finisher #(
    parameter  int VEC_SIZE      = 2,
    parameter  int CU_NUM        = 4,
    parameter  int OPERAND_DEPTH = 8,
    localparam int SUM           = cnn_pkg::SUM
) (
    input  logic                            clk,
    input  logic                            rst,
    input  logic                            put_operand,   // with the last word of a beat
    input  logic                            put_channels,
    input  logic                            put_table,
    input  logic [                    23:0] place,
    input  logic [                   511:0] word,
    input  logic [           CU_NUM*16-1:0] beat,
    input  logic [ cnn_pkg::SETUP_BITS-1:0] setup,
    input  logic                            start,
    input  logic                            s_valid,       // CU_NUM / VEC_SIZE cycles apart or more
    input  logic [          CU_NUM*SUM-1:0] s_sums,
    input  logic [                 SUM-1:0] s_excess,
    input  logic [cnn_pkg::WINDOW_BITS-1:0] s_window,
    output logic                            m_valid,
    output logic                            m_last,        // of its beat
    output logic [         VEC_SIZE*16-1:0] m_vector,
    output logic                            saturation
);
  localparam int PARTS = CU_NUM / VEC_SIZE, LINE = cnn_pkg::LINE_BITS, SCALING = cnn_pkg::SCALING_BITS;
  localparam int CONSTANTS = cnn_pkg::CHANNEL_SLOTS * PARTS, CONSTANT = $clog2(CONSTANTS);
  localparam int OPERAND = $clog2(OPERAND_DEPTH), ROW = $clog2(cnn_pkg::ROWS);
  localparam int TO_Z = cnn_pkg::CORRECTION_STAGES + cnn_pkg::RESCALE_STAGES;

  cnn_pkg::setup_t what;
  cnn_pkg::window_t window;
  logic [cnn_pkg::SETUP_BITS+cnn_pkg::WINDOW_BITS-1:0] unused;
  assign what = setup;
  assign unused = {what, window};

  // One vector of sums at a time
  logic [VEC_SIZE*SUM-1:0] sums;
  logic [SUM-1:0] excess_q;
  logic [CONSTANT-1:0] constant;
  logic [5:0] part;
  logic valid;
  part_splitter #(.WIDTH(VEC_SIZE * SUM), .PARTS(PARTS)) u_splitter (
      .clk, .rst, .s_valid, .s_data(s_sums), .m_valid(valid), .m_part(part), .m_data(sums)
  );
  always_ff @(posedge clk) if (s_valid) {excess_q, window} <= {s_excess, s_window};
  assign constant = CONSTANT'(32'(window.slot) * PARTS) | CONSTANT'(part);

  // What it needs from the side
  logic [VEC_SIZE*SCALING-1:0] constants;
  logic [VEC_SIZE*SUM-1:0] biases;
  logic [VEC_SIZE*24-1:0] scalings;
  channel_store #(.LANES(VEC_SIZE), .DEPTH(CONSTANTS), .LOW(LINE), .WIDTH(SCALING)) u_scalings (
      .put(put_channels), .read(valid), .address(constant), .*
  );
  for (genvar i = 0; i < VEC_SIZE; i++) begin : g_lane
    assign {biases[i*SUM+:SUM], scalings[i*24+:24]} = constants[i*SCALING+:SCALING];
  end

  logic [CU_NUM*16-1:0] operands;
  buffer_ram #(.WIDTH(CU_NUM * 16), .DEPTH(OPERAND_DEPTH)) u_operands (
      .clk, .write(put_operand), .write_address(OPERAND'(32'(place) / cnn_pkg::beat_words(CU_NUM))), .write_data(beat),
      .read(valid), .read_address(window.operand[OPERAND-1:0]), .read_data(operands)
  );

  logic [VEC_SIZE*32-1:0] values_q;
  logic [15:0] centre, row_value;
  logic [4:0] row_exponent;
  logic reducing_q, row_end_q;
  row_unit #(.LANES(VEC_SIZE)) u_rows (
      .clk, .rst, .put(put_table), .put_place(place[9:0]), .put_line(word[LINE-1:0]), .start,
      .reduction(what.reduction), .slot(what.table_slot), .row_start(what.row_start), .row_constant(what.row_constant),
      .s_valid(reducing_q), .s_last(row_end_q), .s_values(values_q),
      .read(valid), .row(window.operand[ROW-1:0]), .centre, .value(row_value), .exponent(row_exponent)
  );

  // The arithmetic
  logic [VEC_SIZE*SUM-1:0] true_sums;
  logic true_valid;
  sum_corrector #(.LANES(VEC_SIZE), .PARTS(PARTS)) u_corrector (
      .clk, .rst, .calibrated(what.calibrated), .centred(what.centred), .s_valid(valid),
      .s_calibration(window.calibration), .s_part(part), .s_sums(sums), .s_excess(excess_q), .biases, .centre,
      .m_valid(true_valid), .m_sums(true_sums)
  );

  logic [VEC_SIZE*18-1:0] factors;
  logic [VEC_SIZE*16-1:0] addends;
  logic [VEC_SIZE*6-1:0] shifts;
  logic [5:0] read_part;
  logic read_valid;
  delay_line #(.WIDTH(7), .DEPTH(cnn_pkg::RAM_STAGES)) u_to_selector (
      .clk, .rst(1'b0), .d({valid, part}), .q({read_valid, read_part})
  );
  scale_selector #(.LANES(VEC_SIZE), .PARTS(PARTS)) u_selector (
      .clk, .factor(what.factor), .addend(what.addend), .s_valid(read_valid), .s_part(read_part), .s_scalings(scalings),
      .s_operands(operands), .s_row_value(row_value), .s_row_exponent(row_exponent),
      .m_factors(factors), .m_shifts(shifts), .m_addends(addends)
  );

  logic [VEC_SIZE*17-1:0] z;
  logic [VEC_SIZE-1:0] z_saturated;
  logic z_valid;
  rescale #(.LANES(VEC_SIZE)) u_rescale (
      .clk, .rst, .align(what.align), .low(what.low), .high(what.high), .s_valid(true_valid), .s_sums(true_sums),
      .s_factors(factors), .s_shifts(shifts), .s_addends(addends), .m_valid(z_valid), .m_z(z), .m_saturated(z_saturated)
  );

  // The lanes that are left at this vector, and whether it ends its beat and its row
  logic [CONSTANT-1:0] z_constant, line_constant;
  logic [8:0] left, z_left;
  logic [1:0] z_ends, y_ends;
  logic [VEC_SIZE-1:0] z_live, y_live;
  logic line_read;
  assign left = 9'(window.live) - 9'(32'(part) * VEC_SIZE);
  delay_line #(.WIDTH(CONSTANT + 11), .DEPTH(TO_Z)) u_to_z (
      .clk, .rst(1'b0), .d({constant, left, window.row_end, part == 6'(PARTS - 1)}),
      .q({z_constant, z_left, z_ends})
  );
  assign z_live = z_left[8] ? '0 : ~({VEC_SIZE{1'b1}} << z_left[7:0]);
  delay_line #(.WIDTH(CONSTANT + 1), .DEPTH(cnn_pkg::TABLE_STAGES - cnn_pkg::RAM_STAGES)) u_to_lines (
      .clk, .rst(1'b0), .d({z_valid, z_constant}), .q({line_read, line_constant})
  );
  delay_line #(.WIDTH(VEC_SIZE + 2), .DEPTH(cnn_pkg::ACTIVATION_STAGES)) u_to_y (
      .clk, .rst(1'b0), .d({z_live, z_ends}), .q({y_live, y_ends})
  );

  logic [VEC_SIZE*LINE-1:0] channel_lines;
  channel_store #(.LANES(VEC_SIZE), .DEPTH(CONSTANTS), .LOW(0), .WIDTH(LINE)) u_lines (
      .put(put_channels), .read(line_read), .address(line_constant), .constants(channel_lines), .*
  );

  logic [VEC_SIZE*32-1:0] y;
  logic [VEC_SIZE-1:0] y_saturated;
  logic y_valid;
  activation #(.LANES(VEC_SIZE)) u_activation (
      .clk, .rst, .put(put_table), .put_place(place[9:0]), .put_line(word[LINE-1:0]), .kind(what.activation),
      .slot(what.table_slot), .reduces(what.reduces), .s_valid(z_valid), .s_z(z), .channel_lines,
      .m_valid(y_valid), .m_y(y), .m_saturated(y_saturated)
  );

  always_ff @(posedge clk) begin
    if (y_valid)
      for (int i = 0; i < VEC_SIZE; i++) begin
        values_q[i*32+:32] <= y_live[i] ? y[i*32+:32] : '0;
        m_vector[i*16+:16] <= y_live[i] ? y[i*32+:16] : '0;
      end
    {row_end_q, m_last} <= {&y_ends, y_ends[0]};
    m_valid    <= !rst && y_valid && !what.reduces;
    reducing_q <= !rst && y_valid && what.reduces;
    saturation <= !rst && ((z_valid && (z_saturated & z_live) != '0) || (y_valid && (y_saturated & y_live) != '0));
  end
endmodule
