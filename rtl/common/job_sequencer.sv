// Takes a job from its start to a clean end. However the job stops, the bursts that are under way
// finish first, and only then is the datapath cleared: no AXI rule breaks, and the next job starts fresh.
module job_sequencer (
    input  logic       clk,
    input  logic       rst,
    input  logic       start,        // only while not busy
    input  logic       abort_job,
    input  logic [3:0] engine_error, // the engine's own reason to stop, or ERROR_NONE
    input  logic [1:0] read_fault,   // the movers' first bad response, or OKAY
    input  logic [1:0] write_fault,
    input  logic       finished,     // all work is done and written
    input  logic       bus_quiet,    // no burst is under way
    output logic       busy,
    output logic       halt,         // start no more bursts
    output logic       ending,       // the last busy cycle: clear the datapath
    output logic [3:0] error         // why the latest job stopped
);
  // AXI's bad responses are SLVERR, 2'b10, and DECERR, 2'b11.
  logic [3:0] cause;
  always_comb
    if (read_fault[1]) cause = read_fault[0] ? job_pkg::ERROR_READ_DECERR : job_pkg::ERROR_READ_SLVERR;
    else if (write_fault[1]) cause = write_fault[0] ? job_pkg::ERROR_WRITE_DECERR : job_pkg::ERROR_WRITE_SLVERR;
    else if (abort_job) cause = job_pkg::ERROR_ABORTED;
    else cause = engine_error;

  always_ff @(posedge clk)
    if (rst || ending) begin
      busy   <= 1'b0;
      halt   <= 1'b0;
      ending <= 1'b0;
      if (rst) error <= job_pkg::ERROR_NONE;
    end else if (halt) begin
      ending <= bus_quiet;
    end else if (busy) begin
      halt  <= finished || cause != job_pkg::ERROR_NONE;
      error <= cause;
    end else if (start) begin
      busy  <= 1'b1;
      error <= job_pkg::ERROR_NONE;
    end
endmodule
