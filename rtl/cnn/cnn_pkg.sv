// The descriptor of a pass: one tile of CU_NUM output channels of one layer, for every image.
// The compiler reads this layout from here. Addresses and strides count 64-byte words from the arena's base.
package cnn_pkg;
  localparam logic [7:0] MAGIC = 8'hC5;

  typedef struct packed {
    logic [7:0]  magic;
    logic        lrn;               // normalize the input, and do not convolve it
    logic [1:0]  lrn_reach;         // channels on each side, to 2
    logic        lrn_below;         // the first block read lies below the tile
    logic        add;               // add the operand before rounding
    logic        gate;              // multiply the operand by the result's sigmoid
    logic        relu;
    logic        average;           // pool by the average, and not the maximum
    logic [5:0]  operand_shift;     // aligns an addend, to 39
    logic [24:0] reciprocal;        // the pooled value's scale, with 24 fraction bits
    logic [25:0] parameters;        // the tile's scales, biases and weights, or its LRN table
    logic [25:0] input_start;
    logic [25:0] operand_start;
    logic [25:0] output_start;
    logic [15:0] input_stride;      // from a row to the next
    logic [15:0] operand_stride;
    logic [15:0] output_stride;
    logic [15:0] images;
    logic [3:0]  first_part;        // the first vector's place in its word
    logic [15:0] parts;             // vectors of VEC_SIZE channels for each tap
    logic [15:0] height;            // of the input
    logic [15:0] width;
    logic [15:0] conv_height;       // of the convolution's output
    logic [15:0] conv_width;
    logic [15:0] conv_rows;         // input rows that its buffer is to hold
    logic [63:0] conv_window;       // bytes {kernel, stride, dilation, padding}: the height's, then the width's
    logic [15:0] pool_height;       // the same for the pooling; a 1x1 window bypasses it
    logic [15:0] pool_width;
    logic [15:0] pool_rows;
    logic [63:0] pool_window;
  } pass_t;

  localparam int PASS_BITS = 491;
  localparam int LRN_SEGMENTS = 248;
  localparam int SUM = 39;  // bits of 32,768 products and a bias

  // Words that hold one cycle's weights.
  function automatic int entry_words(input int vec_size, input int cu_num);
    entry_words = (vec_size * cu_num + 63) / 64;
  endfunction
endpackage
