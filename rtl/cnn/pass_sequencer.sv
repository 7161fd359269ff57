// Runs the passes in order, each once the loads that it waits for are done. Passes do not overlap: one is done when
// its pipeline is empty and all its output is in memory.
module pass_sequencer #(
    parameter int DRAIN = 3  // cycles from the end of the scan until the pipeline is empty
) (
    input  logic                           clk,
    input  logic                           rst,
    input  logic                           pass_valid,
    output logic                           pass_ready,
    input  logic                           pass_bad,
    input  logic [                   25:0] pass_after,
    input  logic [cnn_pkg::SETUP_BITS-1:0] pass_fields,
    input  logic [                   25:0] loads_done,
    output logic [cnn_pkg::SETUP_BITS-1:0] setup,           // these two hold from two cycles before the start
    output logic [  cnn_pkg::RUN_BITS-1:0] run,
    output logic                           start,
    input  logic                           scanning,        // these two rise in the cycle after it
    input  logic                           writing,
    output logic                           running,
    output logic                           pass_done,
    output logic [                   25:0] passes_done,
    output logic                           bad_descriptor
);
  typedef enum logic [2:0] {SETUP, RUN, CHECK, WAIT, START, BUSY, DONE, REFUSE} state_t;
  localparam int TIMER = $clog2(DRAIN + 1);

  state_t state_q;
  logic [25:0] after_q;
  logic [TIMER-1:0] drain_q;
  logic allowed_q;

  assign pass_ready = state_q == SETUP || state_q == RUN;
  assign running = state_q == BUSY;
  assign pass_done = state_q == DONE;
  assign bad_descriptor = state_q == REFUSE;

  always_ff @(posedge clk) begin
    if (state_q == SETUP && pass_valid) setup <= pass_fields;
    if (state_q == RUN && pass_valid) {after_q, run} <= {pass_after, pass_fields[cnn_pkg::RUN_BITS-1:0]};
    allowed_q <= loads_done >= after_q;
    if (start || scanning) drain_q <= TIMER'(DRAIN);
    else if (drain_q != '0) drain_q <= drain_q - 1'b1;
  end

  always_ff @(posedge clk)
    if (rst) begin
      state_q     <= SETUP;
      start       <= 1'b0;
      passes_done <= '0;
    end else begin
      start <= state_q == WAIT && allowed_q;
      if (pass_done) passes_done <= passes_done + 1'b1;
      case (state_q)
        SETUP: if (pass_valid) state_q <= state_t'(pass_bad ? REFUSE : RUN);
        RUN: if (pass_valid) state_q <= state_t'(pass_bad ? REFUSE : CHECK);
        CHECK: state_q <= WAIT;
        WAIT: if (allowed_q) state_q <= START;
        START: state_q <= BUSY;
        BUSY: if (drain_q == '0 && !writing) state_q <= DONE;
        DONE: state_q <= SETUP;
        default: state_q <= REFUSE;
      endcase
    end
endmodule
