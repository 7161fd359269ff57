// Shares the memory reader between a pass's input and its operand, and keeps the operand until it is used.
// A row is asked for only when there is room for it, so neither can block the other.
module row_fetcher #(
    parameter int WIDTH   = 8,   // bits of a word
    parameter int DEPTH   = 16,  // words of the operand, a power of two below 2^BITS
    parameter int BITS    = 5,   // of a size
    parameter int ADDRESS = 10,  // bits of an address
    parameter int OPEN    = 4    // rows that may be on their way, a power of two from 2
) (
    input  logic               clk,
    input  logic               rst,
    input  logic [   BITS-1:0] input_words,    // in a row: steady, and at least one
    input  logic [   BITS-1:0] operand_words,  // likewise, and at most DEPTH
    input  logic               input_valid,    // a row that has room
    output logic               input_ready,
    input  logic [ADDRESS-1:0] input_word,
    input  logic               operand_valid,  // a row
    output logic               operand_ready,
    input  logic [ADDRESS-1:0] operand_word,
    output logic               ask_valid,      // to the reader; it may change before it is taken
    input  logic               ask_ready,
    output logic [ADDRESS-1:0] ask_word,
    output logic [   BITS-1:0] ask_count,
    input  logic               s_valid,        // from the reader
    output logic               s_ready,
    input  logic [  WIDTH-1:0] s_data,
    output logic               is_input,       // s_data is the input's next word
    output logic               has_operand,    // a word of the operand has come and is not claimed
    input  logic               claim,          // only if it has
    input  logic               take,           // a claimed word, at least a cycle after its claim
    output logic [  WIDTH-1:0] operand
);
  logic [BITS-1:0] room_q, unclaimed_q, column_q;
  logic operand_fits, wants_operand, operands_turn_q, may_ask, asked, for_operand, word_taken, row_ends;

  assign operand_fits = operand_valid && operand_words <= room_q;
  assign wants_operand = operand_fits && (operands_turn_q || !input_valid);
  assign ask_valid = may_ask && (input_valid || operand_fits);
  assign ask_word = wants_operand ? operand_word : input_word;
  assign ask_count = wants_operand ? operand_words : input_words;
  assign asked = ask_valid && ask_ready;
  assign input_ready = asked && !wants_operand;
  assign operand_ready = asked && wants_operand;

  // Rows come back in the order in which they were asked for.
  logic [$clog2(OPEN):0] unused_rows;
  stream_fifo #(.WIDTH(1), .DEPTH(OPEN)) u_owners (
      .clk, .rst, .s_valid(asked), .s_ready(may_ask), .s_data(wants_operand),
      .m_valid(s_ready), .m_ready(word_taken && row_ends), .m_data(for_operand), .level(unused_rows)
  );

  assign word_taken = s_valid && s_ready;
  assign row_ends = column_q == (for_operand ? operand_words : input_words);
  assign is_input = word_taken && !for_operand;
  assign has_operand = unclaimed_q != '0;

  always_ff @(posedge clk)
    if (rst) begin
      operands_turn_q <= 1'b0;
      room_q          <= BITS'(DEPTH);
      unclaimed_q     <= '0;
      column_q        <= BITS'(1);
    end else begin
      if (asked) operands_turn_q <= !wants_operand;
      room_q      <= room_q + BITS'(take) - (operand_ready ? operand_words : '0);
      unclaimed_q <= unclaimed_q + BITS'(word_taken && for_operand) - BITS'(claim);
      if (word_taken) column_q <= row_ends ? BITS'(1) : column_q + 1'b1;
    end

  logic [1:0] unused_handshake;
  logic [$clog2(DEPTH):0] unused_level;
  stream_fifo #(.WIDTH(WIDTH), .DEPTH(DEPTH)) u_operands (
      .clk, .rst, .s_valid(word_taken && for_operand), .s_ready(unused_handshake[0]), .s_data,
      .m_valid(unused_handshake[1]), .m_ready(take), .m_data(operand), .level(unused_level)
  );
endmodule
