// Passes each wide word on as PIECES narrow ones, the lowest first. It stores nothing and has no latency.
module stream_splitter #(
    parameter int WIDTH  = 8,  // bits of a piece
    parameter int PIECES = 3
) (
    input  logic                    clk,
    input  logic                    rst,
    input  logic                    s_valid,
    output logic                    s_ready,
    input  logic [PIECES*WIDTH-1:0] s_data,
    output logic                    m_valid,
    input  logic                    m_ready,
    output logic [       WIDTH-1:0] m_data
);
  localparam int INDEX_WIDTH = PIECES > 1 ? $clog2(PIECES) : 1;

  logic [INDEX_WIDTH-1:0] piece_q;
  logic last;

  assign last = piece_q == INDEX_WIDTH'(PIECES - 1);
  assign s_ready = m_ready && last;
  assign m_valid = s_valid;
  assign m_data = s_data[piece_q*WIDTH+:WIDTH];

  always_ff @(posedge clk)
    if (rst || (s_valid && s_ready)) piece_q <= '0;
    else if (m_valid && m_ready) piece_q <= piece_q + 1'b1;
endmodule
