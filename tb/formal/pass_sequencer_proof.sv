// Passes run in order, each after a legal descriptor and all its parameters. The reader is cleared only when quiet.
module pass_sequencer_proof #(
    parameter int BITS = 3
) (
    input logic clk, rst, launch, ask_ready, word_valid, legal, written, reader_quiet,
    input logic [BITS-1:0] passes, parameters, parameter_words
);
  // The front end cannot name an enum's values from outside its module.
  localparam logic [3:0] IDLE = 0, CHECK = 2, REFUSE = 8;

  logic finished, bad_descriptor, ask_valid, fetching, loading, running, draining, clear_reader;
  logic [BITS-1:0] pass_index, ask_word, ask_count;
  pass_sequencer #(.BITS(BITS)) dut (.*);
  stream_rules #(.WIDTH(2 * BITS)) u_ask (
      .valid(ask_valid), .ready(ask_ready), .payload({ask_word, ask_count}), .fresh(), .*
  );

  logic launched_q, approved_q, refused_q, written_q, quiet_q, came, verdict;
  logic [3:0] checking_q;  // the descriptor's way through its register and the checker's three stages
  logic [BITS-1:0] owed_q, loaded_q, done_q;
  assign came = word_valid && (fetching || loading);
  assign verdict = checking_q[3];
  always_ff @(posedge clk) begin
    launched_q <= !rst && (launched_q || launch);
    checking_q <= rst ? '0 : {checking_q[2:0], came && fetching};
    approved_q <= !rst && !clear_reader && (approved_q || (verdict && legal));
    refused_q  <= !rst && (refused_q || (verdict && !legal));
    written_q  <= !rst && !clear_reader && (written_q || (running && written));
    quiet_q    <= draining && reader_quiet;
    owed_q     <= rst ? '0 : owed_q + (ask_valid && ask_ready ? ask_count : '0) - came;
    loaded_q   <= approved_q ? loaded_q + came : '0;
    done_q     <= rst ? '0 : done_q + clear_reader;
  end

  steady_rule #(.WIDTH(BITS)) u_job (.clk, .free(rst || !launched_q), .value(passes));
  steady_rule #(.WIDTH(2 * BITS)) u_pass (.clk, .free(rst || !approved_q), .value({parameters, parameter_words}));

  always_comb
    if (!rst) begin
      if (launched_q) assume (passes != 0);
      if (verdict && legal) assume (parameter_words != 0);
      if (came) assume (owed_q != 0);

      if (fetching) asks_descriptor: assert (ask_word == done_q && ask_count == 1);
      if (loading) asks_parameters: assert (ask_word == parameters && ask_count == parameter_words);
      if (!fetching && !loading) leaves_the_reader: assert (!ask_valid && owed_q == 0);
      if (loading || running) only_if_legal: assert (approved_q);
      if (running) all_parameters: assert (loaded_q == parameter_words);
      refuses: assert (bad_descriptor == refused_q);
      drains_when_written: assert (draining == written_q);
      if (clear_reader) clears_when_quiet: assert (quiet_q && draining);
      every_pass: assert (finished == (launched_q && done_q == passes));

      inv_state: assert (dut.state_q <= REFUSE && launched_q == (dut.state_q != IDLE));
      inv_approved: assert (approved_q == (loading || running || draining));
      if (dut.state_q == CHECK) inv_check: assert (dut.left_q <= 3 && checking_q == 4'b1000 >> dut.left_q);
      else inv_no_check: assert (checking_q == 0);
      if (!launched_q) inv_idle: assert (done_q == 0);
      else if (!finished) inv_index: assert (pass_index == done_q && done_q < passes);
      if (fetching) inv_fetch: assert (owed_q == BITS'(!ask_valid));
      if (loading) inv_left: assert (loaded_q < parameter_words && dut.left_q == parameter_words - loaded_q);
      if (loading) inv_load: assert (ask_valid ? owed_q == 0 && loaded_q == 0 : owed_q == dut.left_q);

      two_passes: cover (finished && passes == 2);
      long_load: cover (running && loaded_q > 2);
      second_refused: cover (bad_descriptor && pass_index == 1);
    end
endmodule
