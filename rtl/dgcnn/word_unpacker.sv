// Takes a given number of records out of 512-bit words, a beat at a time. Records lie end to end, so
// they may straddle words; what is left of the last word stays unread. No latency.
module word_unpacker #(
    parameter int WIDTH = 64,  // bits of a beat, a power of two to 512
    parameter int BEATS = 3    // in a record
) (
    input  logic             clk,
    input  logic             rst,      // needed between one count and the next
    input  logic             start,
    input  logic [     31:0] count,    // records, at least one
    output logic             active,   // from the cycle after start to the last beat
    input  logic             s_valid,
    output logic             s_ready,
    input  logic [    511:0] s_data,
    output logic             m_valid,
    input  logic             m_ready,
    output logic             m_last,   // the record's last beat
    output logic [WIDTH-1:0] m_data
);
  localparam int INDEX_WIDTH = dgcnn_pkg::index_width(BEATS);

  stream_splitter #(.WIDTH(WIDTH), .PIECES(512 / WIDTH)) u_splitter (
      .clk, .rst, .s_valid(s_valid && active), .s_ready, .s_data, .m_valid, .m_ready(m_ready && active), .m_data
  );

  logic [INDEX_WIDTH-1:0] beat_q;
  logic [31:0] left_q;
  assign m_last = beat_q == INDEX_WIDTH'(BEATS - 1);

  always_ff @(posedge clk)
    if (rst) begin
      active <= 1'b0;
      beat_q <= '0;
    end else if (start) begin
      active <= 1'b1;
      left_q <= count;
    end else if (m_valid && m_ready) begin
      beat_q <= m_last ? '0 : beat_q + 1'b1;
      if (m_last) begin
        active <= left_q != 32'd1;
        left_q <= left_q - 1'b1;
      end
    end
endmodule
