// Each word goes to the owner that asked for it, and the operand's FIFO neither overflows nor runs dry.
module row_fetcher_proof #(
    parameter int DEPTH = 4,
    parameter int BITS  = 3,
    parameter int OPEN  = 2
) (
    input logic clk, rst, input_valid, operand_valid, ask_ready, s_valid, claim, take,
    input logic [BITS-1:0] input_words, operand_words,
    input logic [1:0] input_word, operand_word, s_data
);
  localparam int WORDS = OPEN << BITS;  // more than can be on their way
  typedef logic [$clog2(WORDS):0] count_t;
  typedef logic [WORDS-1:0] owners_t;  // a bit for each word owed, the next lowest: 1 for the operand

  logic input_ready, operand_ready, ask_valid, s_ready, is_input, has_operand;
  logic [1:0] ask_word, operand;
  logic [BITS-1:0] ask_count;
  row_fetcher #(.WIDTH(2), .DEPTH(DEPTH), .BITS(BITS), .ADDRESS(2), .OPEN(OPEN)) dut (.*);
  steady_rule #(.WIDTH(2 * BITS)) u_shape (.clk, .free(rst), .value({input_words, operand_words}));

  function automatic owners_t ones(input count_t count, input count_t lowest);
    ones = ~({WORDS{1'b1}} << count) << lowest;
  endfunction

  logic asked, came, operand_came;
  owners_t owners_q;
  count_t owed_q, unclaimed_q, claimed_q;
  assign asked = ask_valid && ask_ready;
  assign came = s_valid && s_ready;
  assign operand_came = came && owners_q[0];
  always_ff @(posedge clk) begin
    owners_q    <= rst ? '0 : (owners_q | (operand_ready ? ones(ask_count, owed_q) : '0)) >> came;
    owed_q      <= rst ? '0 : owed_q + (asked ? ask_count : '0) - came;
    unclaimed_q <= rst ? '0 : unclaimed_q + operand_came - claim;
    claimed_q   <= rst ? '0 : claimed_q + claim - take;
  end

  // The block keeps an owner for each row. Spelled out word by word, its list must be the one above.
  owners_t listed;
  count_t listed_words, listed_operands, words;
  logic [$clog2(OPEN)-1:0] place;
  logic owner, column_fits;
  always_comb begin
    {listed, listed_words, listed_operands} = '0;
    column_fits = s_ready ? dut.column_q != 0 : dut.column_q == 1;
    for (int i = 0; i < OPEN; i++) begin
      place = dut.u_owners.read_q + $clog2(OPEN)'(i) - s_ready;
      owner = i == 0 && s_ready ? dut.for_operand : dut.u_owners.ram[place];
      words = owner ? operand_words : input_words;
      if (i == 0) begin
        column_fits &= dut.column_q <= words;
        words -= dut.column_q - count_t'(1);
      end
      if (i < dut.u_owners.level) begin
        if (owner) listed |= ones(words, listed_words);
        if (owner) listed_operands += words;
        listed_words += words;
      end
    end
  end

  always_comb
    if (!rst) begin
      assume (input_words != 0 && operand_words != 0 && operand_words <= DEPTH);
      if (claim) assume (has_operand);
      if (take) assume (claimed_q != 0);

      one_owner: assert (2'(input_ready) + 2'(operand_ready) == 2'(asked));
      if (input_ready) asks_input: assert (input_valid && {ask_word, ask_count} == {input_word, input_words});
      if (operand_ready) asks_operand: assert (operand_valid && {ask_word, ask_count} == {operand_word, operand_words});
      if (came) only_owed: assert (owed_q != 0);
      right_owner: assert (is_input == (came && !owners_q[0]) && dut.u_operands.s_valid == operand_came);
      offers_what_came: assert (has_operand == (unclaimed_q != 0));
      if (operand_came) no_overflow: assert (dut.u_operands.s_ready);
      if (claimed_q != 0) no_underflow: assert (dut.u_operands.m_valid);

      inv_owners: assert (listed == owners_q && listed_words == owed_q && column_fits);
      inv_rows: assert (dut.u_owners.level <= OPEN && dut.u_owners.level >= s_ready);
      inv_pointers: assert (dut.u_owners.write_q == $clog2(OPEN)'(dut.u_owners.read_q + dut.u_owners.level - s_ready));
      inv_claims: assert (dut.unclaimed_q == unclaimed_q && claimed_q <= DEPTH);
      inv_level: assert (dut.u_operands.level == unclaimed_q + claimed_q);
      if (dut.u_operands.m_valid) inv_offer: assert (dut.u_operands.level != 0);
      inv_room: assert (dut.room_q + dut.u_operands.level + listed_operands == DEPTH);

      fills: cover (claimed_q == DEPTH);
      owners_alternate: cover (is_input && owners_q[1]);
      input_overtakes: cover (input_ready && operand_valid && dut.room_q < operand_words);
      takes_at_once: cover (take && claim);
    end
endmodule
