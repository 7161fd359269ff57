// Refuses a job whose arena is not a whole, aligned part of the address space with a program at its start.
// Two cycles after a start it gives either `launch` or a `check_error`, for one cycle.
module arena_checker #(
    parameter int ADDR_WIDTH = 32  // bits of a byte's address
) (
    input  logic        clk,
    input  logic        rst,
    input  logic        start_load,   // means nothing here: the program loads its own weights
    input  logic        start_run,
    input  logic [63:0] arena,        // its address
    input  logic [31:0] arena_words,
    input  logic [31:0] scratch,      // the first word that may be written
    input  logic [31:0] descriptors,
    output logic        launch,
    output logic [ 3:0] check_error
);
  if (ADDR_WIDTH < 12 || ADDR_WIDTH > 64) begin : g_bad_addr_width
    $error("arena_checker: ADDR_WIDTH must be 12 to 64");
  end

  localparam int WORD_WIDTH = ADDR_WIDTH - 6;
  localparam int END = (WORD_WIDTH > 32 ? WORD_WIDTH : 32) + 1;

  logic [END-1:0] end_q;
  logic empty_q, misaligned_q, outside_q, overlap_q, started_q;
  logic [3:0] fault;
  always_comb
    if (empty_q) fault = job_pkg::ERROR_EMPTY;
    else if (misaligned_q) fault = job_pkg::ERROR_MISALIGNED;
    else if (outside_q || (end_q >> WORD_WIDTH != '0 && end_q != END'(1) << WORD_WIDTH)) fault = job_pkg::ERROR_RANGE;
    else if (overlap_q) fault = job_pkg::ERROR_OVERLAP;
    else fault = job_pkg::ERROR_NONE;

  always_ff @(posedge clk) begin
    empty_q      <= start_load || descriptors == '0;
    misaligned_q <= arena[5:0] != '0;
    end_q        <= END'(arena[ADDR_WIDTH-1:6]) + END'(arena_words);
    outside_q    <= arena >> ADDR_WIDTH != '0 || arena_words > 32'd1 << 26 || scratch > arena_words;
    overlap_q    <= descriptors > scratch;
    started_q    <= !rst && (start_load || start_run);
    launch       <= !rst && started_q && fault == job_pkg::ERROR_NONE;
    check_error  <= !rst && started_q ? fault : job_pkg::ERROR_NONE;
  end
endmodule
