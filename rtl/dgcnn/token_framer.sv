// Cuts an AXI4-Stream into tokens of exactly BEATS beats, whatever TLAST does.
// An early TLAST pads its token with zeros; a missing one ends the token at its length. Either flags
// the token as misframed, and no beat is dropped. Latency 1.
module token_framer #(
    parameter int LANES = 4,  // values in a beat
    parameter int BEATS = 4   // beats in a token
) (
    input  logic                clk,
    input  logic                rst,
    input  logic                may_start,      // a new token may enter
    output logic                started,        // one does, in this cycle
    input  logic                s_axis_tvalid,
    output logic                s_axis_tready,
    input  logic                s_axis_tlast,
    input  logic [LANES*16-1:0] s_axis_tdata,
    output logic                m_valid,
    output logic                m_last,
    output logic                m_misframed,    // on the beat where TLAST was wrong
    output logic [LANES*16-1:0] m_data
);
  localparam int INDEX_WIDTH = dgcnn_pkg::index_width(BEATS);

  logic [INDEX_WIDTH-1:0] beat_q;
  logic padding_q, first, last, taken;

  assign first = beat_q == '0;
  assign last = beat_q == INDEX_WIDTH'(BEATS - 1);
  assign s_axis_tready = first ? may_start : !padding_q;
  assign taken = s_axis_tvalid && s_axis_tready;
  assign started = taken && first;

  always_ff @(posedge clk)
    if (rst) begin
      beat_q    <= '0;
      padding_q <= 1'b0;
      m_valid   <= 1'b0;
    end else begin
      m_valid <= taken || padding_q;
      if (taken || padding_q) begin
        beat_q    <= last ? '0 : beat_q + 1'b1;
        padding_q <= !last && (padding_q || s_axis_tlast);
      end
    end

  always_ff @(posedge clk) begin
    m_last      <= last;
    m_misframed <= !padding_q && s_axis_tlast != last;
    m_data      <= padding_q ? '0 : s_axis_tdata;
  end
endmodule
