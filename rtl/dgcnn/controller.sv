// Runs the host's commands: it checks a job, launches the movers, and says when the job is over.
module controller #(
    parameter  int ADDR_WIDTH   = 32,    // bits of a byte's address
    parameter  int IMAGE_BYTES  = 1000,  // of the weights
    parameter  int TOKEN_BYTES  = 24,
    parameter  int RESULT_WORDS = 1,     // for each token
    localparam int WORD_WIDTH   = ADDR_WIDTH - 6
) (
    input  logic                  clk,
    input  logic                  rst,
    // From and to the registers
    input  logic                  start_load,
    input  logic                  start_run,
    input  logic                  abort_job,
    input  logic [          63:0] weights_address,
    input  logic [          63:0] input_address,
    input  logic [          63:0] output_address,
    input  logic [          31:0] tokens,
    output logic                  busy,
    output logic                  ending,           // the last busy cycle: clear the datapath
    output logic [           3:0] error,
    // To and from the datapath
    output logic                  launch_load,
    output logic                  launch_run,
    output logic [WORD_WIDTH-1:0] read_word,
    output logic [  WORD_WIDTH:0] read_count,
    output logic [WORD_WIDTH-1:0] write_word,
    output logic [  WORD_WIDTH:0] write_count,
    output logic                  halt,             // start no more bursts
    output logic                  forget_weights,   // a load was aborted or met a bus error
    input  logic                  weights_loaded,
    input  logic                  working,          // high from the cycle after a launch until all is done
    input  logic                  bus_quiet,
    input  logic [           1:0] read_fault,
    input  logic [           1:0] write_fault
);
  logic started_q, loading_q, launched_q, launch;
  logic [3:0] check_error;

  always_ff @(posedge clk) begin
    if (!busy) loading_q <= start_load;
    started_q  <= !rst && (start_load || start_run);
    launched_q <= !rst && !ending && (launch || launched_q);
  end

  job_checker #(
      .ADDR_WIDTH(ADDR_WIDTH), .IMAGE_BYTES(IMAGE_BYTES), .TOKEN_BYTES(TOKEN_BYTES), .RESULT_WORDS(RESULT_WORDS)
  ) u_job_checker (
      .clk, .rst(rst || halt), .start(started_q), .loading(loading_q), .weights_loaded,
      .weights_address, .input_address, .output_address, .tokens,
      .launch, .check_error, .read_word, .read_count, .write_word, .write_count
  );

  job_sequencer u_job_sequencer (
      .clk, .rst, .start(start_load || start_run), .abort_job, .engine_error(check_error),
      .read_fault, .write_fault, .finished(launched_q && !working), .bus_quiet, .busy, .halt, .ending, .error
  );

  assign launch_load = launch && loading_q;
  assign launch_run = launch && !loading_q;

  // A load that is cut short may leave part of an image. One that the checker refuses leaves the old weights whole.
  logic cut_short;
  always_comb
    case (error)
      job_pkg::ERROR_ABORTED, job_pkg::ERROR_READ_SLVERR, job_pkg::ERROR_READ_DECERR,
      job_pkg::ERROR_WRITE_SLVERR, job_pkg::ERROR_WRITE_DECERR: cut_short = 1'b1;
      default: cut_short = 1'b0;
    endcase
  assign forget_weights = ending && loading_q && cut_short;
endmodule
