// A pass starts once, with its own descriptors, and only after its loads. It is done only when its pipeline has drained
// and its output is written. Nothing runs after a bad descriptor.
module pass_sequencer_proof #(
    parameter int DRAIN = 3
) (
    input logic clk, rst, pass_valid, pass_bad, scanning, writing,
    input logic [25:0] pass_after, loads_done,
    input logic [cnn_pkg::SETUP_BITS-1:0] pass_fields
);
  // The front end cannot name an enum's values from outside its module.
  localparam logic [2:0] RUN = 1, CHECK = 2, WAIT = 3, START = 4;

  logic pass_ready, start, running, pass_done, bad_descriptor;
  logic [cnn_pkg::SETUP_BITS-1:0] setup, setup_q;
  logic [cnn_pkg::RUN_BITS-1:0] run, run_q;
  logic [25:0] passes_done;
  pass_sequencer #(.DRAIN(DRAIN)) dut (.*);

  logic [25:0] after_q, loads_q, done_q;
  logic [$clog2(DRAIN+2)-1:0] still_q;  // cycles since the scan, up to DRAIN + 1
  logic [1:0] held_q;  // descriptors of the next pass
  logic taken, refused_q, started_q, fresh_q, scanning_q, writing_q;
  assign taken = pass_valid && pass_ready;
  always_ff @(posedge clk) begin
    if (taken && held_q == 0) setup_q <= pass_fields;
    if (taken && held_q == 1) {after_q, run_q} <= {pass_after, pass_fields[cnn_pkg::RUN_BITS-1:0]};
    held_q    <= rst || pass_done ? '0 : held_q + taken;
    refused_q <= !rst && (refused_q || (taken && pass_bad));
    started_q <= !rst && !pass_done && (started_q || start);
    still_q   <= start || scanning ? '0 : still_q + (still_q <= DRAIN);
    loads_q   <= rst ? '0 : loads_done;
    done_q    <= rst ? '0 : done_q + pass_done;
    {fresh_q, scanning_q, writing_q} <= {start && !rst, scanning && !rst, writing};
  end

  always_comb
    if (!rst) begin
      assume (loads_done >= loads_q);
      if (scanning) assume (fresh_q || scanning_q);

      if (start) not_early: assert (held_q == 2 && loads_q >= after_q);
      if (start) only_once: assert (!started_q && !refused_q);
      if (held_q == 2) holds_descriptors: assert (setup == setup_q && run == run_q);
      if (pass_done) drains: assert (started_q && still_q > DRAIN);
      if (pass_done) waits_for_writes: assert (!writing_q);
      flags: assert (pass_ready == (held_q < 2 && !refused_q) && running == (started_q && !pass_done));
      refuses: assert (bad_descriptor == refused_q);
      counts: assert (passes_done == done_q);

      if (!refused_q) inv_held: assert (held_q == (dut.state_q < CHECK ? dut.state_q : 2));
      inv_start: assert (start == (dut.state_q == START));
      if (dut.state_q == RUN) inv_setup: assert (setup == setup_q);
      if (held_q == 2) inv_after: assert (dut.after_q == after_q);
      if (dut.state_q == WAIT && dut.allowed_q) inv_allowed: assert (loads_q >= after_q);
      if (running) inv_drain: assert (dut.drain_q == (still_q > DRAIN ? 0 : DRAIN - still_q) && still_q <= DRAIN + 1);
      if (fresh_q || scanning_q) inv_scan: assert (running && still_q == 0);
      inv_started: assert (!(started_q && refused_q));

      waits: cover (dut.state_q == WAIT && loads_done < after_q);
      waits_for_memory: cover (running && still_q > DRAIN);
      second_refused: cover (bad_descriptor && passes_done == 1);
    end
endmodule
