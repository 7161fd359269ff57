// Only allowed ranges leave, each once and as it came. The first other range stops the guard.
module arena_guard_proof #(
    parameter int OFFSET     = 5,
    parameter int WORD_WIDTH = 6
) (
    input logic clk, rst, s_valid, m_ready,
    input logic [WORD_WIDTH-1:0] base,
    input logic [OFFSET-1:0] from, to, s_offset, s_count
);
  typedef logic [(OFFSET > WORD_WIDTH ? OFFSET : WORD_WIDTH)+1:0] wide_t;  // no sum here wraps

  logic violation, s_ready, m_valid;
  logic [WORD_WIDTH-1:0] m_word;
  logic [WORD_WIDTH:0] m_count;
  arena_guard #(.OFFSET(OFFSET), .WORD_WIDTH(WORD_WIDTH)) dut (.*);
  steady_rule #(.WIDTH(WORD_WIDTH + 2 * OFFSET)) u_arena (.clk, .free(rst), .value({base, from, to}));
  stream_rules #(.WIDTH(2 * WORD_WIDTH + 1)) u_out (
      .valid(m_valid), .ready(m_ready), .payload({m_word, m_count}), .fresh(), .*
  );

  logic came, came_q, pending_q, judged, allowed;
  logic [OFFSET-1:0] offset_q, count_q;  // of the last range that came
  assign came = s_valid && s_ready;
  assign judged = pending_q && !came_q;
  assign allowed = offset_q >= from && wide_t'(offset_q) + wide_t'(count_q) <= wide_t'(to);
  always_ff @(posedge clk) begin
    if (came) {offset_q, count_q} <= {s_offset, s_count};
    came_q    <= !rst && came;
    pending_q <= !rst && (came || (pending_q && !(m_valid && m_ready)));
  end

  always_comb
    if (!rst) begin
      assume (wide_t'(base) + wide_t'(to) <= wide_t'(1) << WORD_WIDTH);
      if (s_valid) assume (s_count != 0);

      only_allowed: assert (m_valid == (judged && allowed));
      if (m_valid) same_range: assert (m_word == wide_t'(base) + wide_t'(offset_q) && m_count == count_q);
      one_at_a_time: assert (s_ready == !pending_q);
      reports: assert (violation == (judged && !allowed));
      if (violation) stops: assert (!m_valid && !s_ready);

      inv_checking: assert (dut.checking_q == came_q && (!came_q || (pending_q && count_q != 0)));
      if (came_q) inv_verdict: assert (dut.allowed == allowed);
      if (came_q) inv_range: assert (m_word == WORD_WIDTH'(base + offset_q) && m_count == (WORD_WIDTH + 1)'(count_q));

      whole_arena: cover (m_valid && offset_q == from && count_q == to - from);
      too_low: cover (violation && offset_q < from);
      end_wraps: cover (violation && offset_q >= from && OFFSET'(offset_q + count_q) <= to);
    end
endmodule
