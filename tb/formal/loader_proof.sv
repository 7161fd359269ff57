// No range of a load leaves before the passes that it waits for are done. Its ranges fill places one after another,
// just one is the last, and each fetch leaves as it came.
module loader_proof (
    input logic clk, rst, load_valid, fetch_valid, m_ready,
    input logic [25:0] load_after, passes_done, fetch_word,
    input logic [cnn_pkg::LOAD_BITS-1:0] load_fields,
    input logic [19:0] fetch_count
);
  // The front end cannot name an enum's values from outside its module.
  localparam logic [2:0] IDLE = 0, WAIT = 2, START = 3, WALK = 4;

  logic load_ready, fetch_ready, m_valid, m_fetch, m_last, fresh;
  logic [25:0] m_word;
  logic [20:0] m_count;
  logic [2:0] m_target;
  logic [23:0] m_place;
  logic [5:0] m_part;
  loader dut (.*);
  stream_rules #(.WIDTH(82)) u_out (
      .valid(m_valid), .ready(m_ready), .payload({m_word, m_count, m_fetch, m_target, m_place, m_part, m_last}), .*
  );

  cnn_pkg::load_t offered, load_q;
  logic [25:0] after_q, passes_q, word_q;
  logic [23:0] place, place_q;  // of the next range
  logic [19:0] count_q;
  logic range, open, open_q, fetched_q;
  assign offered = load_fields;
  assign range = fresh && !m_fetch;
  assign open = open_q && !(range && m_last);
  assign place = range ? place_q + 24'(m_count) : place_q;
  always_ff @(posedge clk) begin
    if (load_valid && load_ready) {after_q, load_q} <= {load_after, load_fields};
    place_q  <= load_valid && load_ready ? offered.place : place;
    open_q   <= !rst && (open || (load_valid && load_ready));
    passes_q <= rst ? '0 : passes_done;
    {fetched_q, word_q, count_q} <= {!rst && fetch_valid && fetch_ready, fetch_word, fetch_count};
  end

  always_comb
    if (!rst) begin
      assume (passes_done >= passes_q);

      if (range) not_early: assert (open_q && passes_q >= after_q);
      if (range) right_ticket: assert ({m_target, m_part} == {load_q.target, load_q.part});
      if (range) right_count: assert (m_count == load_q.words + 21'd1);
      if (range) places_follow: assert (m_place == place_q);
      if (load_ready) one_at_a_time: assert (!open_q);
      fetches_pass: assert (fetched_q == (fresh && m_fetch) && (!fetched_q || (m_word == word_q && m_count == count_q)));

      inv_state: assert (dut.state_q <= WALK && open == (dut.walking || (dut.state_q != IDLE && dut.state_q != WALK)));
      if (dut.walking || range) inv_walk: assert (dut.state_q == WALK);
      inv_walker: assert (2'(dut.range_valid) + 2'(dut.u_walker.step_q) + 2'(dut.u_walker.adding_q) == 2'(dut.walking));
      if (dut.state_q != IDLE) inv_load: assert ({dut.after_q, dut.load} == {after_q, load_q});
      if (dut.state_q >= START || (dut.state_q == WAIT && dut.allowed_q)) inv_allowed: assert (passes_q >= after_q);
      if (dut.state_q == WALK) inv_place: assert (dut.place_q == place && dut.count_q == load_q.words + 21'd1);
      else if (open_q) inv_first_place: assert (place_q == load_q.place);

      waits: cover (dut.state_q == WAIT && passes_done < after_q && fresh);
      fetch_in_mid_load: cover (fetched_q && dut.walking && place_q != load_q.place);
      ends: cover (range && m_last && m_place != load_q.place);
    end
endmodule
