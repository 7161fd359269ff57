// Sizes a pass, and says whether it keeps the limits under which the datapath always finishes.
// Its outputs follow the descriptor by three cycles.
module pass_checker #(
    parameter int VEC_SIZE     = 2,
    parameter int CU_NUM       = 4,
    parameter int WEIGHT_DEPTH = 64,   // cycles in the longest window
    parameter int INPUT_DEPTH  = 256,  // words in the convolution's line buffer
    parameter int POOL_DEPTH   = 64    // and in the pooling's
) (
    input  logic                          clk,
    input  logic [cnn_pkg::PASS_BITS-1:0] descriptor,
    output logic                          legal,
    output logic [                  15:0] row_words,       // of the input; these two hold if it is legal
    output logic [                  23:0] parameter_words
);
  localparam int PARTS = CU_NUM / VEC_SIZE;

  cnn_pkg::pass_t pass;
  assign pass = descriptor;

  logic [cnn_pkg::PASS_BITS-1:0] unused_fields;
  assign unused_fields = pass;

  // Kernels, strides and dilations are at least one, and `rows` span the window or the image.
  function automatic logic scans(input logic [63:0] window, input logic [15:0] rows, input logic [15:0] height);
    logic [15:0] reach;
    reach = 16'(8'(window[63:56] - 1'b1)) * 16'(window[47:40]);
    scans = rows > reach || rows >= height;
    for (int i = 0; i < 8; i++) if (i % 4 != 0 && window[i*8+:8] == '0) scans = 1'b0;
  endfunction

  logic [16:0] parts_end;
  logic [32:0] row_words_q;
  logic [31:0] entries_q, buffered_q, pooled_q;
  logic [15:0] taps_q;
  logic sizes_q, windows_q, modes_q;

  assign parts_end = 17'(pass.first_part) + 17'(pass.parts);
  assign row_words = row_words_q[15:0];

  always_ff @(posedge clk) begin
    row_words_q <= ((33'(parts_end) + 33'(PARTS - 1)) >> $clog2(PARTS)) * 33'(pass.width);
    taps_q <= 16'(pass.conv_window[63:56]) * 16'(pass.conv_window[31:24]);
    pooled_q <= 32'(pass.pool_rows) * 32'(pass.conv_width);
    sizes_q <= pass.images != '0 && pass.parts != '0 && pass.height != '0 && pass.width != '0
        && pass.conv_height != '0 && pass.conv_width != '0 && pass.pool_height != '0 && pass.pool_width != '0
        && !parts_end[16];
    windows_q <= scans(pass.conv_window, pass.conv_rows, pass.height)
        && scans(pass.pool_window, pass.pool_rows, pass.conv_height);
    modes_q <= pass.magic == cnn_pkg::MAGIC && pass.lrn_reach != 2'd3 && pass.operand_shift < 6'd40
        && !(pass.add && pass.gate);

    entries_q <= 32'(taps_q) * 32'(pass.parts);
    buffered_q <= 32'(pass.conv_rows) * 32'(row_words);

    legal <= sizes_q && windows_q && modes_q && row_words_q[32:16] == '0 && buffered_q <= 32'(INPUT_DEPTH)
        && pooled_q <= 32'(POOL_DEPTH) && entries_q <= 32'(WEIGHT_DEPTH);
    parameter_words <= pass.lrn ? 24'(cnn_pkg::LRN_SEGMENTS)
        : 24'(CU_NUM) + entries_q[23:0] * 24'(cnn_pkg::entry_words(VEC_SIZE, CU_NUM));
  end
endmodule
