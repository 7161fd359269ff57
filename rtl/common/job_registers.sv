// The register file of an engine that runs jobs. Words 0 to 7 are those of control.rdl. The engine's
// arguments follow from word 8, and are locked while it is busy; its read-only facts from word 16.
module job_registers #(
    parameter int ARGUMENTS = 2,  // words, 1 to 8
    parameter int FACTS     = 2   // words, 1 to 16
) (
    input  logic                    clk,
    input  logic                    rst,
    input  logic                    write_valid,
    input  logic [             5:0] write_index,
    input  logic [            31:0] write_data,
    input  logic [             3:0] write_strobes,
    input  logic [             5:0] read_index,
    output logic [            31:0] read_data,
    output logic                    irq,
    output logic                    start_load,      // one-cycle commands
    output logic                    start_run,
    output logic                    abort_job,
    output logic [ARGUMENTS*32-1:0] arguments,
    input  logic [    FACTS*32-1:0] facts,
    input  logic                    busy,
    input  logic                    ending,          // the job's last busy cycle
    input  logic [             3:0] error,
    input  logic                    weights_loaded,
    input  logic                    saturation,      // a value was clamped
    input  logic                    read_stall,      // the datapath waits for memory to give ...
    input  logic                    write_stall      // ... or to take
);
  localparam logic [5:0] COMMAND = 6'd0, IRQ_ENABLE = 6'd2, IRQ_PENDING = 6'd3;
  localparam int FIRST_ARGUMENT = 8;

  logic low_byte, commanded, starting, start, changing;
  assign low_byte = write_valid && write_strobes[0];
  assign commanded = low_byte && write_index == COMMAND;
  assign starting = commanded && (write_data[1:0] == job_pkg::COMMAND_LOAD || write_data[1:0] == job_pkg::COMMAND_RUN);
  assign changing = write_valid && write_index >= 6'(FIRST_ARGUMENT) && write_index < 6'(FIRST_ARGUMENT + ARGUMENTS);
  assign start = starting && !busy;
  assign start_load = start && write_data[1:0] == job_pkg::COMMAND_LOAD;
  assign start_run = start && !start_load;
  assign abort_job = commanded && write_data[1:0] == job_pkg::COMMAND_ABORT;

  always_ff @(posedge clk)
    for (int i = 0; i < ARGUMENTS * 4; i++)
      if (rst) arguments[i*8+:8] <= '0;
      else if (write_valid && !busy && write_index == 6'(FIRST_ARGUMENT + i / 4) && write_strobes[i%4])
        arguments[i*8+:8] <= write_data[i%4*8+:8];

  logic irq_enable_q, irq_pending_q;
  always_ff @(posedge clk)
    if (rst) begin
      irq_enable_q  <= 1'b0;
      irq_pending_q <= 1'b0;
      irq           <= 1'b0;
    end else begin
      if (low_byte && write_index == IRQ_ENABLE) irq_enable_q <= write_data[0];
      if (ending) irq_pending_q <= 1'b1;
      else if (low_byte && write_index == IRQ_PENDING && write_data[0]) irq_pending_q <= 1'b0;
      irq <= irq_enable_q && irq_pending_q;
    end

  // What the latest job met.
  logic saturated_q, refused_q;
  logic [31:0] cycles_q, read_stalls_q, write_stalls_q;
  always_ff @(posedge clk)
    if (rst || start) begin
      saturated_q    <= 1'b0;
      refused_q      <= 1'b0;
      cycles_q       <= '0;
      read_stalls_q  <= '0;
      write_stalls_q <= '0;
    end else if (busy) begin
      saturated_q    <= saturated_q || saturation;
      refused_q      <= refused_q || starting || changing;
      cycles_q       <= cycles_q + 1'b1;
      read_stalls_q  <= read_stalls_q + 32'(read_stall);
      write_stalls_q <= write_stalls_q + 32'(write_stall);
    end

  always_comb begin
    case (read_index)
      6'd1: read_data = 32'({error, refused_q, saturated_q, weights_loaded, busy});
      IRQ_ENABLE: read_data = 32'(irq_enable_q);
      IRQ_PENDING: read_data = 32'(irq_pending_q);
      6'd4: read_data = cycles_q;
      6'd5: read_data = read_stalls_q;
      6'd6: read_data = write_stalls_q;
      default: read_data = '0;
    endcase
    for (int i = 0; i < ARGUMENTS; i++) if (read_index == 6'(FIRST_ARGUMENT + i)) read_data = arguments[i*32+:32];
    for (int i = 0; i < FACTS; i++) if (read_index == 6'(16 + i)) read_data = facts[i*32+:32];
  end
endmodule
