// When a tap is read, its word has been written and not yet overwritten. Words are numbered as they come in.
module window_buffer_proof #(
    parameter  int DEPTH = 4,
    parameter  int PARTS = 2,
    parameter  int SIZE  = 2,  // bits that a size may use
    localparam int BITS  = 4
) (
    input logic clk, rst, s_valid, s_data, may_start,
    input logic [SIZE-1:0] images, height, width, row_words, rows, out_height, out_width, first_part, parts,
    input logic [4*BITS-1:0] window
);
  localparam int ADDRESS = $clog2(DEPTH);
  typedef logic [2*SIZE:0] row_t;
  typedef logic [3*SIZE:0] number_t;
  typedef logic [BITS+BITS/2+1:0] position_t;

  // The block needs a reset of three cycles.
  logic resetting, s_ready;
  logic [1:0] reset_q;
  assign resetting = rst || reset_q != 0;
  always_ff @(posedge clk) reset_q <= {reset_q[0], rst};

  logic [2*BITS:0] row_limit;
  window_buffer #(.WIDTH(1), .DEPTH(DEPTH), .PARTS(PARTS), .BITS(BITS)) dut (
      .rst(resetting), .images(BITS'(images)), .height(BITS'(height)), .width(BITS'(width)),
      .row_words(BITS'(row_words)), .rows(BITS'(rows)), .out_height(BITS'(out_height)), .out_width(BITS'(out_width)),
      .first_part(BITS'(first_part)), .parts(BITS'(parts)),
      .started(), .m_valid(), .m_first(), .m_last(), .m_padding(), .m_part(), .m_data(), .*
  );
  steady_rule #(.WIDTH(9 * SIZE + 4 * BITS)) u_shape (
      .clk, .free(rst),
      .value({images, height, width, row_words, rows, out_height, out_width, first_part, parts, window})
  );

  logic [BITS/2-1:0] kernel, stride, dilation, padding;  // of the rows; the columns' do not matter here
  assign {kernel, stride, dilation, padding} = window[4*BITS-1:2*BITS];

  // The RAM is read two cycles after the scan names a tap.
  logic writes;
  logic [1:0] reads_q;
  number_t written_q, tap;
  number_t [1:0] wanted_q;
  assign writes = s_valid && s_ready;
  assign tap = row_t'(dut.row) * number_t'(row_words) + (dut.part_q >> $clog2(PARTS)) * width + dut.x;
  always_ff @(posedge clk) begin
    written_q <= resetting ? '0 : written_q + writes;
    reads_q   <= resetting ? '0 : {reads_q[0], dut.step && dut.x_in_bounds && dut.y_in_bounds};
    wanted_q  <= {wanted_q[0], tap};
  end

  logic [BITS-1:0] blocks;
  logic [SIZE-1:0] images_done, outputs_done;
  logic [BITS/2-1:0] taps_done;
  assign blocks = (BITS'(first_part) + parts + BITS'(PARTS - 1)) >> $clog2(PARTS);
  assign images_done = images - dut.images_left_q;
  assign outputs_done = out_height - dut.u_rows.outputs_left_q;
  assign taps_done = kernel - dut.u_rows.taps_left_q;

  always_comb
    if (!resetting) begin
      assume (images != 0 && height != 0 && width != 0 && rows != 0 && out_height != 0 && parts != 0 && kernel != 0);
      assume (row_words == number_t'(blocks) * width && number_t'(rows) * row_words <= DEPTH);

      writes_in_turn: assert (dut.write_q == ADDRESS'(written_q));
      if (reads_q[1]) begin
        right_place: assert (dut.read_q == ADDRESS'(wanted_q[1]));
        written_first: assert (wanted_q[1] < written_q);
        // A write in this very cycle counts, so the RAM's behaviour in a collision does not matter.
        not_overwritten: assert (written_q + writes <= wanted_q[1] + DEPTH);
      end

      inv_column: assert (dut.column_q != 0 && dut.column_q <= row_words);
      inv_written: assert (written_q == row_t'(dut.rows_in_q) * number_t'(row_words) + dut.column_q - 1'b1);
      inv_room: assert (dut.rows_in_q < row_limit || (dut.rows_in_q == row_limit && dut.column_q == 1));
      inv_limit: assert (row_limit <= dut.oldest_row_q + rows && dut.oldest_row_q <= dut.image_row_q + dut.rows_passed);
      inv_oldest: assert (dut.oldest_row_q <= row_t'('1));
      inv_image: assert (dut.images_left_q <= images && dut.image_row_q == images_done * height);
      inv_part: assert (dut.part_q >= first_part && dut.part_q < first_part + parts);
      inv_outputs: assert (dut.u_rows.outputs_left_q != 0 && dut.u_rows.outputs_left_q <= out_height);
      inv_taps: assert (dut.u_rows.taps_left_q != 0 && dut.u_rows.taps_left_q <= kernel);
      inv_origin: assert (dut.u_rows.origin_q == position_t'(outputs_done) * stride - padding);
      inv_tap: assert (dut.u_rows.tap_q == dut.u_rows.origin_q + taps_done * dilation);

      reads_a_reused_place: cover (reads_q[1] && wanted_q[1] >= DEPTH);
      reads_the_oldest: cover (reads_q[1] && written_q == wanted_q[1] + DEPTH);
    end
endmodule
