// Joins the finisher's vectors into beats, keeps a place for each from the moment that its window ends, and hands them
// on as words. A beat of under 32 channels has zeros above it.
module result_packer #(
    parameter int VEC_SIZE = 2,
    parameter int CU_NUM   = 4,
    parameter int DEPTH    = 4   // beats
) (
    input  logic                   clk,
    input  logic                   rst,
    output logic                   may_finish,
    input  logic                   finishing,   // only when it may; a beat's vectors then come
    input  logic                   s_valid,
    input  logic                   s_last,
    input  logic [VEC_SIZE*16-1:0] s_vector,
    output logic                   m_valid,
    input  logic                   m_ready,
    output logic [          511:0] m_word
);
  localparam int WORDS = cnn_pkg::beat_words(CU_NUM), PIECE = CU_NUM * 16 / WORDS;

  logic [CU_NUM*16-1:0] gathered, beat;
  logic [PIECE-1:0] piece;
  logic beat_valid, beat_ready;
  assign m_word = 512'(piece);

  gatherer #(.WIDTH(VEC_SIZE * 16), .COUNT(CU_NUM / VEC_SIZE)) u_gatherer (
      .clk, .valid(s_valid), .piece(s_vector), .whole(gathered)
  );
  reserved_fifo #(.WIDTH(CU_NUM * 16), .DEPTH(DEPTH)) u_beats (
      .clk, .rst, .may_start(may_finish), .started(finishing), .s_valid(s_valid && s_last), .s_data(gathered),
      .m_valid(beat_valid), .m_ready(beat_ready), .m_data(beat)
  );
  stream_splitter #(.WIDTH(PIECE), .PIECES(WORDS)) u_words (
      .clk, .rst, .s_valid(beat_valid), .s_ready(beat_ready), .s_data(beat), .m_valid, .m_ready, .m_data(piece)
  );
endmodule
