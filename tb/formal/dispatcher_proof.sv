// Each descriptor joins one queue, which has room for it. None that could wait for a later one is taken for good.
module dispatcher_proof #(
    parameter int DEPTH = 2
) (
    input logic clk, rst, descriptor_valid, load_ready, pass_ready,
    input logic [511:0] descriptor
);
  logic load_valid, pass_valid, pass_bad;
  logic [25:0] load_after, pass_after;
  logic [cnn_pkg::LOAD_BITS-1:0] load_fields;
  logic [cnn_pkg::SETUP_BITS-1:0] pass_fields;
  dispatcher #(.DEPTH(DEPTH)) dut (.*);

  cnn_pkg::header_t waiting_q, header_q;
  logic [$clog2(DEPTH)+1:0] open_q;
  logic [25:0] loads_q, runs_q;  // that came before the descriptor that is being queued
  logic entered_q, came_q, set_up_q, is_load, is_run, to_loads, to_passes, good_pass;
  assign is_load = header_q.opcode == cnn_pkg::OPCODE_LOAD;
  assign is_run = header_q.opcode == cnn_pkg::OPCODE_RUN;
  logic next_load, next_run;
  assign next_load = entered_q && waiting_q.opcode == cnn_pkg::OPCODE_LOAD;
  assign next_run = entered_q && waiting_q.opcode == cnn_pkg::OPCODE_RUN;
  assign {to_loads, to_passes} = {dut.u_loads.s_valid, dut.u_passes.s_valid};
  assign good_pass = to_passes && !dut.u_passes.s_data[26+cnn_pkg::SETUP_BITS];
  always_ff @(posedge clk) begin
    {header_q, waiting_q} <= {waiting_q, descriptor[cnn_pkg::HEADER_BITS-1:0]};
    {came_q, entered_q}   <= rst ? '0 : {entered_q, descriptor_valid};
    set_up_q <= !rst && set_up_q != (came_q && !is_load);
    loads_q  <= rst ? '0 : loads_q + (came_q && is_load);
    runs_q   <= rst ? '0 : runs_q + (came_q && is_run);
    open_q   <= rst ? '0 : open_q + descriptor_valid - (load_valid && load_ready) - (pass_valid && pass_ready);
  end

  int loads_kept, passes_kept;
  assign loads_kept = dut.u_loads.u_fifo.level + load_valid;
  assign passes_kept = dut.u_passes.u_fifo.level + pass_valid;

  always_comb
    if (!rst) begin
      if (descriptor_valid) assume (open_q < DEPTH);

      one_queue: assert (2'(to_loads) + 2'(to_passes) == 2'(came_q));
      no_overflow: assert ((!to_loads || dut.u_loads.u_fifo.s_ready) && (!to_passes || dut.u_passes.u_fifo.s_ready));
      if (to_loads) load_looks_back: assert (is_load && header_q.after <= runs_q);
      if (good_pass) pass_looks_back: assert (header_q.after <= loads_q);
      if (good_pass) in_turn: assert (header_q.opcode == (set_up_q ? cnn_pkg::OPCODE_RUN : cnn_pkg::OPCODE_SETUP));

      inv_load_count: assert (dut.loads_q == 26'(loads_q + (came_q && is_load) + next_load));
      inv_run_count: assert (dut.passes_q == 26'(runs_q + (came_q && is_run) + next_run));
      inv_turn: assert (dut.set_up_q == (set_up_q ^ (came_q && !is_load) ^ (entered_q && !next_load)));
      inv_levels: assert (open_q <= DEPTH && loads_kept + passes_kept + came_q + entered_q == open_q);
      inv_loads: assert (dut.u_loads.u_fifo.level >= 2'(dut.u_loads.oldest_valid) + 2'(dut.u_loads.u_fifo.stored_q));
      inv_passes: assert (dut.u_passes.u_fifo.level >= 2'(dut.u_passes.oldest_valid) + 2'(dut.u_passes.u_fifo.stored_q));

      loads_fill: cover (loads_kept == DEPTH);
      a_load_waits_for_a_pass: cover (to_loads && header_q.after != 0);
      refuses: cover (pass_valid && pass_bad);
    end
endmodule
