// Writes 512-bit words from its FIFO to ranges of memory over AXI4. It starts a burst only when the
// FIFO holds all of it, so it never holds up the bus. Address and data do not wait for each other.
module axi_writer #(
    parameter  int ADDR_WIDTH = 32,  // bits of a byte's address
    parameter  int BURST      = 16,  // the longest burst, in words
    parameter  int DEPTH      = 64,  // words in the FIFO, a power of two from BURST; also the most open bursts
    localparam int WORD_WIDTH = ADDR_WIDTH - 6
) (
    input  logic                  clk,
    input  logic                  rst,            // with the bus, or while quiet
    input  logic                  halt,           // start no more bursts
    output logic                  quiet,          // no burst is under way
    output logic                  idle,           // every range is written and acknowledged
    output logic [           1:0] fault,          // the first bad response, or OKAY
    input  logic                  s_valid,        // a range to write
    output logic                  s_ready,
    input  logic [WORD_WIDTH-1:0] s_word,
    input  logic [  WORD_WIDTH:0] s_count,        // at least one
    input  logic                  s_data_valid,   // its words, before or after it
    output logic                  s_data_ready,
    input  logic [         511:0] s_data_word,
    output logic                  m_axi_awvalid,
    input  logic                  m_axi_awready,
    output logic [ADDR_WIDTH-1:0] m_axi_awaddr,
    output logic [           7:0] m_axi_awlen,
    output logic                  m_axi_wvalid,
    input  logic                  m_axi_wready,
    output logic [         511:0] m_axi_wdata,
    output logic                  m_axi_wlast,
    input  logic                  m_axi_bvalid,   // BREADY is always high
    input  logic [           1:0] m_axi_bresp
);
  localparam int LEVEL = $clog2(DEPTH) + 1;
  localparam int SIZE = $clog2(BURST) + 1;

  if (DEPTH < BURST) begin : g_bad_depth
    $error("axi_writer: DEPTH must be at least BURST");
  end

  logic burst_valid, burst_ready, issue;
  logic [WORD_WIDTH-1:0] burst_word;
  logic [SIZE-1:0] burst_count;
  burst_splitter #(.WORD_WIDTH(WORD_WIDTH), .BURST(BURST)) u_bursts (
      .clk, .rst, .s_valid, .s_ready, .s_word, .s_count,
      .m_valid(burst_valid), .m_ready(burst_ready), .m_word(burst_word), .m_count(burst_count)
  );

  logic [SIZE-1:0] beats_q;  // left in the burst that is being sent
  logic [LEVEL-1:0] level, open_q;  // words in the FIFO; bursts without a response
  logic word_valid, sending, sent;
  stream_fifo #(.WIDTH(512), .DEPTH(DEPTH)) u_fifo (
      .clk, .rst, .s_valid(s_data_valid), .s_ready(s_data_ready), .s_data(s_data_word),
      .m_valid(word_valid), .m_ready(sending && m_axi_wready), .m_data(m_axi_wdata), .level
  );

  assign m_axi_wvalid = sending && word_valid;
  assign sent = m_axi_wvalid && m_axi_wready;

  assign burst_ready = !halt && !open_q[LEVEL-1] && (!m_axi_awvalid || m_axi_awready)
      && (!sending || (sent && m_axi_wlast)) && LEVEL'(burst_count) + LEVEL'(sending) <= level;
  assign issue = burst_valid && burst_ready;
  assign quiet = open_q == '0;
  assign idle = quiet && !burst_valid;

  always_ff @(posedge clk)
    if (issue) begin
      m_axi_awaddr <= {burst_word, 6'd0};
      m_axi_awlen  <= 8'(burst_count) - 1'b1;
    end

  always_ff @(posedge clk)
    if (rst) begin
      m_axi_awvalid <= 1'b0;
      beats_q       <= '0;
      sending       <= 1'b0;
      m_axi_wlast   <= 1'b0;
      open_q        <= '0;
      fault         <= 2'b00;
    end else begin
      m_axi_awvalid <= issue || (m_axi_awvalid && !m_axi_awready);
      beats_q <= issue ? burst_count : sent ? beats_q - 1'b1 : beats_q;
      sending <= issue || (sent ? beats_q != SIZE'(1) : beats_q != '0);
      m_axi_wlast <= issue ? burst_count == SIZE'(1) : sent ? beats_q == SIZE'(2) : beats_q == SIZE'(1);
      if (issue != m_axi_bvalid) open_q <= m_axi_bvalid ? open_q - 1'b1 : open_q + 1'b1;
      if (m_axi_bvalid && m_axi_bresp[1] && !fault[1]) fault <= m_axi_bresp;
    end
endmodule
