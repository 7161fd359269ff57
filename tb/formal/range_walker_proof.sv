// Each range leaves once, in its turn, at the sum of its indices times the strides, and the walk ends with the last.
module range_walker_proof #(
    parameter int COUNT  = 2,
    parameter int OFFSET = 3
) (
    input logic clk, rst, start, m_ready,
    input logic [OFFSET-1:0] first,
    input logic [3:0][COUNT-1:0] counts,
    input logic [3:0][OFFSET-1:0] strides
);
  logic walking, m_valid, m_last;
  logic [OFFSET-1:0] m_word;
  logic [3:0][OFFSET-1:0] jumps;
  range_walker #(.COUNT(COUNT), .OFFSET(OFFSET)) dut (.*);
  steady_rule #(.WIDTH(4 * (COUNT + OFFSET))) u_shape (.clk, .free(rst || !walking), .value({counts, strides}));
  stream_rules #(.WIDTH(OFFSET + 1)) u_out (.valid(m_valid), .ready(m_ready), .payload({m_word, m_last}), .fresh(), .*);

  logic [3:0][COUNT-1:0] index_q, next;
  logic [OFFSET-1:0] first_q, covered, word;
  logic open_q, last, in_bounds, taken;
  assign taken = m_valid && m_ready;
  always_comb begin
    {covered, word, next, last, in_bounds} = {OFFSET'(0), first_q, index_q, 2'b11};
    for (int i = 0; i < 4; i++) begin
      jumps[i] = strides[i] - covered;
      covered += OFFSET'(counts[i]) * strides[i];
      word += OFFSET'(index_q[i]) * strides[i];
      if (last) next[i] = index_q[i] == counts[i] ? '0 : index_q[i] + 1'b1;
      last &= index_q[i] == counts[i];
      in_bounds &= index_q[i] <= counts[i];
    end
  end

  logic [1:0] taken_q;
  always_ff @(posedge clk) begin
    if (start) {index_q, first_q} <= {{4 * COUNT{1'b0}}, first};
    else if (taken) index_q <= next;
    open_q  <= !rst && (start || (open_q && !(taken && last)));
    taken_q <= rst || start ? '0 : {taken_q[0], taken};
  end

  for (genvar i = 0; i < 4; i++) begin : g_loop
    logic [COUNT-1:0] left;
    assign left = counts[i] - index_q[i];
    always_comb
      if (!rst && m_valid) begin
        inv_left: assert (dut.u_loops.g_loop[i].left_q == left && dut.u_loops.last_q[i] == (left == 0));
        inv_soon: assert (dut.u_loops.g_loop[i].soon_q == (left == 0 ? counts[i] == 0 : left == 1));
        inv_ends: assert (dut.ends[i] == &dut.u_loops.last_q[i:0]);
      end
  end

  always_comb
    if (!rst) begin
      if (start) assume (!walking);

      walks_to_the_end: assert (walking == open_q);
      offers: assert (m_valid == (open_q && taken_q == 0));
      if (m_valid) right_range: assert (m_word == word && m_last == last);

      if (open_q) inv_index: assert (in_bounds);
      inv_step: assert ({dut.adding_q, dut.step_q} == (open_q ? taken_q : '0) && taken_q != 3);
      if (m_valid) inv_settled: assert (!dut.u_word.stepped_q);

      outer_loop_ends: cover (taken && last && counts[3] != 0 && counts[0] != 0);
    end
endmodule
