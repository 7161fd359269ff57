// The engine's descriptors, formats and stage counts. The compiler reads them from here.
// docs/networks/passes.md shows how a layer becomes descriptors.
package cnn_pkg;
  // No block uses every constant.
  // verilator lint_off UNUSEDPARAM

  // A descriptor is a 64-byte word with a header at its low end. A LOAD is one word; a pass is a SETUP and a RUN.
  localparam logic [7:0] MAGIC = 8'hC5;  // the exclusive or of its 64 bytes
  localparam logic [1:0] OPCODE_LOAD = 2'd1, OPCODE_SETUP = 2'd2, OPCODE_RUN = 2'd3;

  typedef struct packed {
    logic [25:0] after;   // a LOAD waits until so many passes are written, and a RUN until so many loads are done
    logic [1:0]  opcode;
    logic [7:0]  check;
  } header_t;

  // Lists begin at the innermost loop. A count is stored less one. A jump is what a value gains when its loop
  // advances, so it undoes the loops inside. Memory addresses count words from the arena's base. Buffers wrap round.
  localparam logic [2:0] TARGET_INPUT = 3'd0, TARGET_OPERAND = 3'd1, TARGET_WEIGHTS = 3'd2, TARGET_KEYS = 3'd3;
  localparam logic [2:0] TARGET_VALUES = 3'd4, TARGET_CHANNELS = 3'd5, TARGET_TABLE = 3'd6;

  typedef struct packed {
    logic [2:0]      target;
    logic [23:0]     place;   // of the first word in the target; the others follow it
    logic [5:0]      part;    // the vector of each beat that is a key
    logic [25:0]     source;
    logic [19:0]     words;   // of each range, less one
    logic [4*15-1:0] counts;
    logic [4*26-1:0] jumps;
  } load_t;

  localparam logic [1:0] FACTOR_CHANNEL = 2'd0, FACTOR_OPERAND = 2'd1, FACTOR_ROW = 2'd2, FACTOR_ONE = 2'd3;
  localparam logic [1:0] ADDEND_NONE = 2'd0, ADDEND_OPERAND = 2'd1, ADDEND_ROW = 2'd2;
  localparam logic [2:0] ACTIVATION_NONE = 3'd0, ACTIVATION_TABLE = 3'd1, ACTIVATION_LINES = 3'd2;
  localparam logic [2:0] ACTIVATION_LEAKY = 3'd3, ACTIVATION_SQUARE = 3'd4;
  localparam logic [1:0] REDUCTION_MAX = 2'd0, REDUCTION_MEAN = 2'd1, REDUCTION_LOG = 2'd2, REDUCTION_ROOT = 2'd3;

  // What a pass computes. Its lists of four jumps are for the column, the row, the image and the tile.
  typedef struct packed {
    logic            depthwise;      // each output channel reads its own input channel
    logic            largest;        // keep a window's largest term, and not the sum
    logic            calibrated;     // each row of windows starts with one of padding, whose sums are taken off
    logic            centred;        // take off the row's centre
    logic [1:0]      factor;
    logic [1:0]      addend;
    logic [4:0]      align;          // of the addend
    logic [16:0]     low;            // the bounds of the rescaled value
    logic [16:0]     high;
    logic [2:0]      activation;
    logic            table_slot;
    logic            reduces;        // write nothing, and reduce each run of columns for the passes that follow
    logic [1:0]      reduction;
    logic [31:0]     row_start;      // of each total
    logic [15:0]     row_constant;   // a mean's divisor, or the logarithm of four
    logic [15:0]     weight_start;   // in entries
    logic [3*16-1:0] weight_jumps;   // the step, the pixel and the tile
    logic [5:0]      channel_start;  // the first tile's slot
    logic [16:0]     live_start;     // channels from the window's first to the last that is not zero
    logic [4*17-1:0] live_jumps;
    logic [15:0]     operand_start;  // in beats; also the row's number
    logic [4*16-1:0] operand_jumps;
    logic            contiguous;     // the output's columns follow one another, so a row is one range
    logic [25:0]     output_start;
    logic [4*26-1:0] output_jumps;
  } setup_t;

  // Where its windows lie. The loops are the vector, the kernel's column and row, the column, row, image and tile.
  typedef struct packed {
    logic [7*15-1:0] counts;
    logic [15:0]     input_start;  // in beats
    logic [7*16-1:0] input_jumps;  // the first is from a block to the next
    logic [5:0]      first_part;   // the first vector's place in its beat
    logic [15:0]     height;       // of the input that is loaded; all else is padding
    logic [15:0]     width;
    logic [15:0]     y_start;
    logic [4*16-1:0] y_jumps;      // the kernel's row, the column, the row, and all above
    logic [15:0]     x_start;
    logic [4*16-1:0] x_jumps;      // the kernel's column and row, the column, and all above
  } run_t;

  // An output channel's constants, in 128 bits of memory. A table has a word for each segment, with just a line.
  typedef struct packed {
    logic [38:0] bias;
    logic [17:0] scale;
    logic [5:0]  shift;
    logic [17:0] slope;
    logic [15:0] base;
  } channel_t;

  // What follows a window's sums through the finisher.
  typedef struct packed {
    logic [5:0]  slot;
    logic [15:0] operand;
    logic [7:0]  live;         // lanes
    logic        calibration;
    logic        row_end;
  } window_t;

  localparam int HEADER_BITS = 36, LOAD_BITS = 243, SETUP_BITS = 468, RUN_BITS = 431, WINDOW_BITS = 32;
  localparam int LINE_BITS = 34, SCALING_BITS = 63;  // channel_t's last two fields, and its first three
  localparam int SUM = 39;  // bits of 32,768 products and a bias
  localparam int GUARD = 7, SLOPE_FRAC = 12, SEGMENTS = 512;

  localparam int TABLE_SLOTS = 2, CHANNEL_SLOTS = 64, ROWS = 1024;
  localparam int QUEUE_DEPTH = 64, FETCH_WORDS = 16, TICKETS = 32, RESULT_DEPTH = 64;
  localparam int READ_DEPTH = 256, WRITE_DEPTH = 64;

  // Cycles through each block.
  localparam int RAM_STAGES = 2, SCAN_STAGES = 2, INPUT_STAGES = RAM_STAGES + 3;
  localparam int CORRECTION_STAGES = RAM_STAGES + 2, RESCALE_STAGES = 9;
  localparam int TABLE_STAGES = RAM_STAGES + 2, LINE_STAGES = 3, ACTIVATION_STAGES = TABLE_STAGES + 1 + LINE_STAGES;
  localparam int FINISH_STAGES = 1 + CORRECTION_STAGES + RESCALE_STAGES + ACTIVATION_STAGES + 1;
  localparam int DIVIDER_STAGES = 16, SPLIT_STAGES = 3;
  // verilator lint_on UNUSEDPARAM

  function automatic int dot_stages(input int vec_size);
    dot_stages = 2 + $clog2(vec_size);
  endfunction

  // From the scanner's last step until its row is stored.
  function automatic int drain_cycles(input int vec_size, input int cu_num);
    drain_cycles = SCAN_STAGES + INPUT_STAGES + dot_stages(vec_size) + cu_num / vec_size + FINISH_STAGES
        + $clog2(vec_size) + DIVIDER_STAGES;
  endfunction

  // A beat is CU_NUM channels of one pixel, and an entry is one cycle's weights. Each takes whole words.
  function automatic int beat_words(input int cu_num);
    beat_words = (cu_num + 31) / 32;
  endfunction

  function automatic int entry_words(input int vec_size, input int cu_num);
    entry_words = (vec_size * cu_num + 63) / 64;
  endfunction

  // Neighbouring columns that a depthwise window takes in one cycle.
  function automatic int taps(input int vec_size);
    taps = vec_size < 8 ? vec_size / 2 : 4;
  endfunction
endpackage
