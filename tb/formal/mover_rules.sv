// What the reader and the writer share: the rules of an AXI address channel, halt, and the fault register.
module mover_rules #(
    parameter  int ADDR_WIDTH = 32,
    parameter  int BURST      = 16,
    localparam int WORD_WIDTH = ADDR_WIDTH - 6
) (
    input  logic                  clk,
    input  logic                  rst,
    input  logic                  halt,
    input  logic [           1:0] fault,
    input  logic                  s_valid,
    input  logic                  s_ready,
    input  logic [WORD_WIDTH-1:0] s_word,
    input  logic [  WORD_WIDTH:0] s_count,
    input  logic                  valid,           // AR or AW
    input  logic                  ready,
    input  logic [ADDR_WIDTH-1:0] address,
    input  logic [           7:0] len,
    input  logic                  response_valid,  // R or B
    input  logic [           1:0] response,
    input  logic                  splitter_valid,  // the state of the mover's burst splitter
    input  logic [WORD_WIDTH-1:0] splitter_word,
    input  logic [  WORD_WIDTH:0] splitter_left,
    input  logic [           8:0] splitter_count,
    input  logic                  splitter_last,
    output logic                  fresh,           // a burst's first cycle on the bus
    output logic [           8:0] words,           // its length
    output logic [  WORD_WIDTH:0] left             // words of the range that no burst has covered
);
  assign words = len + 9'd1;
  stream_rules #(.WIDTH(ADDR_WIDTH + 8)) u_channel (.payload({address, len}), .*);

  // A burst reaches the bus a cycle after it is cut, so the ranges are delayed to match.
  logic range_q, halt_q;
  logic [WORD_WIDTH-1:0] word_q, next;
  logic [WORD_WIDTH:0] count_q;
  logic [1:0] fault_q;
  always_ff @(posedge clk) begin
    {range_q, word_q, count_q, halt_q} <= {!rst && s_valid && s_ready, s_word, s_count, halt};
    if (rst) fault_q <= 2'b00;
    else if (response_valid && response >= 2'b10 && fault_q == 2'b00) fault_q <= response;
  end

  burst_rules #(.WORD_WIDTH(WORD_WIDTH), .BURST(BURST)) u_bursts (
      .clk, .rst, .range(range_q), .range_word(word_q), .range_count(count_q),
      .burst(fresh), .burst_word(address[ADDR_WIDTH-1:6]), .burst_count(words),
      .next_d(next), .next_q(), .left_d(left), .left_q()
  );

  splitter_state #(.WORD_WIDTH(WORD_WIDTH), .BURST(BURST)) u_splitter (
      .valid(!rst && splitter_valid), .word(splitter_word), .left(splitter_left),
      .count(splitter_count), .last(splitter_last)
  );

  always_comb
    if (!rst) begin
      if (s_valid) assume (s_count != 0);

      if (valid) aligned: assert (address[5:0] == 0);
      if (halt_q) halts: assert (!fresh);
      first_fault: assert (fault == fault_q && fault != 2'b01);

      inv_busy: assert (splitter_valid == (left != 0));
      if (splitter_valid) inv_range: assert (splitter_word == next && splitter_left == left);

      halted_midway: cover (halt_q && valid && left != 0);
      second_fault: cover (fault == 2'b10 && response_valid && response == 2'b11);
    end
endmodule
