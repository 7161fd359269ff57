// Refuses a job whose arena is not a whole, aligned part of the address space with a program at its start.
// A cycle after a start it gives either `launch` or a `check_error`, for one cycle.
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

  logic [3:0] fault;
  always_comb
    if (start_load || descriptors == '0) fault = job_pkg::ERROR_EMPTY;
    else if (arena[5:0] != '0) fault = job_pkg::ERROR_MISALIGNED;
    else if (59'(arena[63:6]) + 59'(arena_words) > 59'd1 << (ADDR_WIDTH - 6)) fault = job_pkg::ERROR_RANGE;
    else if (arena_words > 32'd1 << 26 || scratch > arena_words) fault = job_pkg::ERROR_RANGE;
    else if (descriptors > scratch) fault = job_pkg::ERROR_OVERLAP;
    else fault = job_pkg::ERROR_NONE;

  always_ff @(posedge clk) begin
    launch      <= !rst && start_run && fault == job_pkg::ERROR_NONE;
    check_error <= !rst && (start_load || start_run) ? fault : job_pkg::ERROR_NONE;
  end
endmodule
