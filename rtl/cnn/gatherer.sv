// Joins a piece to the COUNT - 1 that came before it, the earliest lowest. Combinational from `piece`.
module gatherer #(
    parameter int WIDTH = 4,  // bits of a piece
    parameter int COUNT = 2
) (
    input  logic                   clk,
    input  logic                   valid,
    input  logic [      WIDTH-1:0] piece,
    output logic [COUNT*WIDTH-1:0] whole
);
  if (COUNT == 1) begin : g_alone
    logic [1:0] unused;
    assign {whole, unused} = {piece, clk, valid};
  end else begin : g_several
    logic [(COUNT-1)*WIDTH-1:0] earlier_q;
    assign whole = {piece, earlier_q};
    always_ff @(posedge clk) if (valid) earlier_q <= whole[COUNT*WIDTH-1:WIDTH];
  end
endmodule
