// What an engine shows on its ports. control.rdl describes the commands and error causes.
package job_pkg;
  // {AxID, AxSIZE, AxBURST, AxCACHE, AxPROT}: 64-byte beats, INCR, normal bufferable memory, plain data.
  localparam logic [12:0] BURST_ATTRIBUTES = {1'b0, 3'd6, 2'b01, 4'b0011, 3'b000};

  localparam logic [1:0] COMMAND_LOAD = 2'd1;
  localparam logic [1:0] COMMAND_RUN = 2'd2;
  localparam logic [1:0] COMMAND_ABORT = 2'd3;

  // No engine has every cause.
  // verilator lint_off UNUSEDPARAM
  localparam logic [3:0] ERROR_NONE = 4'd0;
  localparam logic [3:0] ERROR_ABORTED = 4'd1;
  localparam logic [3:0] ERROR_READ_SLVERR = 4'd2;
  localparam logic [3:0] ERROR_READ_DECERR = 4'd3;
  localparam logic [3:0] ERROR_WRITE_SLVERR = 4'd4;
  localparam logic [3:0] ERROR_WRITE_DECERR = 4'd5;
  localparam logic [3:0] ERROR_MISALIGNED = 4'd6;
  localparam logic [3:0] ERROR_EMPTY = 4'd7;
  localparam logic [3:0] ERROR_RANGE = 4'd8;
  localparam logic [3:0] ERROR_OVERLAP = 4'd9;
  localparam logic [3:0] ERROR_NO_WEIGHTS = 4'd10;
  localparam logic [3:0] ERROR_BAD_DESCRIPTOR = 4'd11;
  // verilator lint_on UNUSEDPARAM
endpackage
