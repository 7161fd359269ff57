// Bursts cover each range exactly and in order, and stay inside a 4 KiB page.
module burst_rules #(
    parameter int WORD_WIDTH = 26,  // bits of a word's address
    parameter int BURST      = 16   // the longest burst
) (
    input  logic                  clk,
    input  logic                  rst,
    input  logic                  range,        // a range is taken
    input  logic [WORD_WIDTH-1:0] range_word,
    input  logic [  WORD_WIDTH:0] range_count,
    input  logic                  burst,        // a burst is made, of an earlier range
    input  logic [WORD_WIDTH-1:0] burst_word,
    input  logic [           8:0] burst_count,
    output logic [WORD_WIDTH-1:0] next_d, next_q,  // where the next burst must start
    output logic [  WORD_WIDTH:0] left_d, left_q   // words that no burst has covered
);
  localparam int PAGE = 4096 / 64;

  logic [WORD_WIDTH:0] rest;
  logic [9:0] end_in_page;
  assign rest = burst ? left_q - (WORD_WIDTH + 1)'(burst_count) : left_q;
  assign end_in_page = 10'(burst_word[$clog2(PAGE)-1:0]) + 10'(burst_count);
  assign left_d = range ? range_count : rest;
  assign next_d = range ? range_word : burst ? next_q + WORD_WIDTH'(burst_count) : next_q;

  always_ff @(posedge clk) begin
    left_q <= rst ? '0 : left_d;
    next_q <= next_d;
  end

  always_comb
    if (!rst) begin
      if (range) complete: assert (rest == 0);
      if (burst) begin
        legal_length: assert (burst_count >= 1 && burst_count <= BURST);
        one_page: assert (end_in_page <= PAGE);
        tiles: assert (burst_word == next_q && burst_count <= left_q);
        longest: cover (burst_count == BURST);
        cut_at_page: cover (end_in_page == PAGE && burst_count < BURST && rest != 0);
        back_to_back: cover (range);
      end
    end
endmodule
