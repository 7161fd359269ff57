// Says which of the array's rows and columns take a word of weights, or a beat of keys or of values. Latency 1.
// A row belongs to an output channel, and a column to an input channel. Keys and values are the low bytes of a beat.
//
//   weights: a word fills whole rows of an entry, in order.
//   keys:    a beat's chosen vector fills one row, so CU_NUM beats fill an entry.
//   values:  a beat fills one column, so VEC_SIZE beats fill an entry. The first fills all, to leave none undefined.
module weight_router #(
    parameter int VEC_SIZE = 4,
    parameter int CU_NUM   = 32
) (
    input  logic                 clk,
    input  logic                 put_weights,  // at most one of these three
    input  logic                 put_keys,
    input  logic                 put_values,
    input  logic [         23:0] place,        // in words
    input  logic [          5:0] part,
    input  logic [        511:0] word,
    input  logic [CU_NUM*16-1:0] beat,
    output logic [   CU_NUM-1:0] rows,
    output logic [ VEC_SIZE-1:0] columns,
    output logic [         15:0] entry,
    output logic                 transposed,   // the rows take `by_row`, and not `by_column`
    output logic [        511:0] by_column,    // for each 64 / VEC_SIZE rows
    output logic [ CU_NUM*8-1:0] by_row
);
  localparam int ENTRY_WORDS = cnn_pkg::entry_words(VEC_SIZE, CU_NUM);
  localparam logic [5:0] LAST_PART = 6'(CU_NUM / VEC_SIZE - 1);

  logic [31:0] pixel;
  logic [CU_NUM*8-1:0] bytes, unused;
  logic [5:0] unused_part;  // a beat may have only one
  assign unused_part = part;
  assign pixel = 32'(place) / cnn_pkg::beat_words(CU_NUM);
  for (genvar c = 0; c < CU_NUM; c++) begin : g_lane
    assign {unused[c*8+:8], bytes[c*8+:8]} = beat[c*16+:16];
  end

  always_ff @(posedge clk) begin
    transposed <= put_values;
    columns    <= put_values && pixel % VEC_SIZE != 0 ? VEC_SIZE'(1) << pixel % VEC_SIZE : '1;
    if (put_weights) begin
      rows      <= CU_NUM'({(64 / VEC_SIZE) {1'b1}}) << 32'(place) % ENTRY_WORDS * (64 / VEC_SIZE);
      entry     <= 16'(32'(place) / ENTRY_WORDS);
      by_column <= word;
    end else if (put_keys) begin
      rows      <= CU_NUM'(1) << pixel % CU_NUM;
      entry     <= 16'(pixel / CU_NUM);
      by_column <= {(64 / VEC_SIZE) {bytes[32'(part&LAST_PART)*VEC_SIZE*8+:VEC_SIZE*8]}};
    end else if (put_values) begin
      rows   <= '1;
      entry  <= 16'(pixel / VEC_SIZE);
      by_row <= bytes;
    end else begin
      rows <= '0;
    end
  end
endmodule
