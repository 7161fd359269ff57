// Works out which words a job reads and writes, and refuses it if it could touch any others.
// Three cycles after `start` it gives either `launch` or a `check_error`, for one cycle.
module job_checker #(
    parameter  int ADDR_WIDTH   = 32,    // bits of a byte's address, 12 to 64
    parameter  int IMAGE_BYTES  = 1000,  // of the weights
    parameter  int TOKEN_BYTES  = 24,
    parameter  int RESULT_WORDS = 1,     // for each token
    localparam int WORD_WIDTH   = ADDR_WIDTH - 6
) (
    input  logic                  clk,
    input  logic                  rst,
    input  logic                  start,            // the inputs below hold steady from here on
    input  logic                  loading,          // weights, not tokens
    input  logic                  weights_loaded,
    input  logic [          63:0] weights_address,
    input  logic [          63:0] input_address,
    input  logic [          63:0] output_address,
    input  logic [          31:0] tokens,
    output logic                  launch,
    output logic [           3:0] check_error,
    output logic [WORD_WIDTH-1:0] read_word,
    output logic [  WORD_WIDTH:0] read_count,
    output logic [WORD_WIDTH-1:0] write_word,
    output logic [  WORD_WIDTH:0] write_count
);
  // Words are counted in 59 bits, which hold the end of any range that the registers can name.
  localparam logic [58:0] WORDS = 59'd1 << WORD_WIDTH;

  if (ADDR_WIDTH < 12 || ADDR_WIDTH > 64) begin : g_bad_addr_width
    $error("job_checker: ADDR_WIDTH must be 12 to 64");
  end

  logic [63:0] read_address;
  logic [58:0] read_start, write_start, read_end_q, write_end_q;
  logic [47:0] read_bytes;
  logic [41:0] read_words_q, write_words_q;

  assign read_address = loading ? weights_address : input_address;
  assign read_bytes = loading ? 48'(IMAGE_BYTES) : 48'(tokens) * 48'(TOKEN_BYTES);
  assign read_start = 59'(read_address[63:6]);
  assign write_start = 59'(output_address[63:6]);

  always_ff @(posedge clk) begin
    read_words_q  <= 42'((read_bytes + 48'd63) >> 6);
    write_words_q <= 42'(tokens) * 42'(RESULT_WORDS);
    read_end_q    <= read_start + 59'(read_words_q);
    write_end_q   <= write_start + 59'(write_words_q);
  end

  logic [3:0] fault;
  always_comb
    if (read_address[5:0] != '0 || (!loading && output_address[5:0] != '0)) fault = job_pkg::ERROR_MISALIGNED;
    else if (read_end_q > WORDS || (!loading && write_end_q > WORDS)) fault = job_pkg::ERROR_RANGE;
    else if (loading) fault = job_pkg::ERROR_NONE;
    else if (tokens == '0) fault = job_pkg::ERROR_EMPTY;
    else if (read_start < write_end_q && write_start < read_end_q) fault = job_pkg::ERROR_OVERLAP;
    else if (!weights_loaded) fault = job_pkg::ERROR_NO_WEIGHTS;
    else fault = job_pkg::ERROR_NONE;

  logic checked;
  delay_line #(.WIDTH(1), .DEPTH(2)) u_checked (.clk, .rst, .d(start), .q(checked));

  always_ff @(posedge clk) begin
    launch      <= !rst && checked && fault == job_pkg::ERROR_NONE;
    check_error <= !rst && checked ? fault : job_pkg::ERROR_NONE;
  end

  assign read_word = read_start[WORD_WIDTH-1:0];
  assign write_word = write_start[WORD_WIDTH-1:0];
  assign read_count = (WORD_WIDTH + 1)'(read_words_q);
  assign write_count = (WORD_WIDTH + 1)'(write_words_q);
endmodule
