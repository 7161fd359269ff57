// The burst that a burst splitter has worked out ahead is the one that its range calls for.
module splitter_state #(
    parameter int WORD_WIDTH = 26,
    parameter int BURST      = 16
) (
    input logic                  valid,
    input logic [WORD_WIDTH-1:0] word,
    input logic [  WORD_WIDTH:0] left,
    input logic [           8:0] count,
    input logic                  last
);
  logic [8:0] room;
  assign room = 9'(BURST) - 9'(word[$clog2(BURST)-1:0]);
  always_comb if (valid) inv_burst: assert (last == (left <= room) && count == (last ? left : room));
endmodule
