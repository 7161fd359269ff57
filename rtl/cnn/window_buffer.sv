// A line buffer that takes images row by row and gives out their sliding windows, a word a cycle.
// Each word comes in once, however many windows use it. It feeds the convolution, and the pooling too.
// A row is one or more blocks of `width` words, and a word is PARTS vectors. The order out is: vector,
// kernel column, kernel row, output column, output row, image. Latency 3 from `started`.
module window_buffer #(
    parameter  int WIDTH = 8,   // bits of a word
    parameter  int DEPTH = 64,  // words, a power of two up to 2^BITS
    parameter  int PARTS = 2,   // vectors in a word, a power of two
    parameter  int BITS  = 8,   // of a size
    localparam int ROW   = 2 * BITS + 1
) (
    input  logic              clk,
    input  logic              rst,           // for three cycles; the shape holds steady from the first of them
    // The shape: no count is zero, `rows` rows fit the buffer, and they span a window or an image.
    input  logic [  BITS-1:0] images,
    input  logic [  BITS-1:0] height,
    input  logic [  BITS-1:0] width,
    input  logic [  BITS-1:0] row_words,
    input  logic [  BITS-1:0] rows,
    input  logic [  BITS-1:0] out_height,
    input  logic [  BITS-1:0] out_width,
    input  logic [4*BITS-1:0] window,        // see scan_axis: the height's, then the width's
    input  logic [  BITS-1:0] first_part,
    input  logic [  BITS-1:0] parts,         // first_part + parts is at most 2^BITS
    // Rows in
    output logic [   ROW-1:0] row_limit,     // rows below this number, over all images, have room
    input  logic              s_valid,
    output logic              s_ready,
    input  logic [ WIDTH-1:0] s_data,
    // Windows out. Once started, a window cannot be held up.
    input  logic              may_start,
    output logic              started,
    output logic              m_valid,
    output logic              m_first,
    output logic              m_last,
    output logic              m_padding,     // m_data is zero
    output logic [  BITS-1:0] m_part,        // the vector is m_part % PARTS of this word
    output logic [ WIDTH-1:0] m_data
);
  localparam int ADDRESS = $clog2(DEPTH);

  logic [WIDTH-1:0] ram[DEPTH];
  logic [ADDRESS-1:0] write_q;
  logic [BITS-1:0] column_q;
  logic [ROW-1:0] rows_in_q;
  logic row_ends;

  assign s_ready = rows_in_q < row_limit;
  assign row_ends = column_q == row_words;

  always_ff @(posedge clk) if (s_valid && s_ready) ram[write_q] <= s_data;

  always_ff @(posedge clk)
    if (rst) begin
      write_q   <= '0;
      column_q  <= BITS'(1);
      rows_in_q <= '0;
    end else if (s_valid && s_ready) begin
      write_q   <= write_q + 1'b1;
      column_q  <= row_ends ? BITS'(1) : column_q + 1'b1;
      rows_in_q <= rows_in_q + ROW'(row_ends);
    end

  // The scan: each loop steps when the one inside it ends.
  logic step, next_kx, next_ky, next_x, next_y, next_image;
  logic last_kx, last_ky, last_x, last_y, x_in_bounds, y_in_bounds, first_q, last_part;
  logic [BITS-1:0] x, y, rows_passed, unused_columns_passed, part_q, images_left_q;
  logic [ROW-1:0] image_row_q, row, oldest_row_q;

  scan_axis #(.BITS(BITS)) u_columns (
      .clk, .rst, .size(width), .outputs(out_width), .window(window[2*BITS-1:0]),
      .next_tap(next_kx), .next_output(next_x), .last_tap(last_kx), .last_output(last_x),
      .in_bounds(x_in_bounds), .position(x), .passed(unused_columns_passed)
  );
  scan_axis #(.BITS(BITS)) u_rows (
      .clk, .rst, .size(height), .outputs(out_height), .window(window[4*BITS-1:2*BITS]),
      .next_tap(next_ky), .next_output(next_y), .last_tap(last_ky), .last_output(last_y),
      .in_bounds(y_in_bounds), .position(y), .passed(rows_passed)
  );

  assign row = image_row_q + ROW'(y);
  assign last_part = part_q == first_part + parts - 1'b1;
  assign step = !rst && images_left_q != '0 && (may_start || !first_q) && (!y_in_bounds || row < rows_in_q);
  assign started = step && first_q;
  assign next_kx = step && last_part;
  assign next_ky = next_kx && last_kx;
  assign next_x = next_ky && last_ky;
  assign next_y = next_x && last_x;
  assign next_image = next_y && last_y;

  always_ff @(posedge clk) begin
    if (rst || next_kx) part_q <= first_part;
    else if (step) part_q <= part_q + 1'b1;
    if (rst || step) first_q <= rst || next_x;
    if (rst) begin
      images_left_q <= images;
      image_row_q   <= '0;
    end else if (next_image) begin
      images_left_q <= images_left_q - 1'b1;
      image_row_q   <= image_row_q + ROW'(height);
    end
    // These two stages also keep a row until the reads that are under way have had it.
    oldest_row_q <= image_row_q + ROW'(rows_passed);
    row_limit    <= oldest_row_q + ROW'(rows);
  end

  logic [ADDRESS-1:0] row_start_q, offset_q, read_q;
  logic [2:0] padding_q;
  assign m_padding = padding_q[2];

  always_ff @(posedge clk) begin
    row_start_q <= row[ADDRESS-1:0] * row_words[ADDRESS-1:0];
    offset_q    <= ADDRESS'((part_q >> $clog2(PARTS)) * width + x);
    read_q      <= row_start_q + offset_q;
    m_data      <= padding_q[1] ? '0 : ram[read_q];
    padding_q   <= {padding_q[1:0], !(x_in_bounds && y_in_bounds)};
  end

  delay_line #(.WIDTH(1), .DEPTH(3)) u_valid (.clk, .rst, .d(step), .q(m_valid));
  delay_line #(.WIDTH(2 + BITS), .DEPTH(3)) u_tag (
      .clk, .rst(1'b0), .d({first_q, next_x, part_q}), .q({m_first, m_last, m_part})
  );
endmodule
