// Reads ranges of 512-bit words over AXI4 into its FIFO. It asks for a burst only when the FIFO has
// room for all of it, so it never holds up the bus. After a bad response it passes nothing more on.
// It keeps the bus full while the memory's latency is below DEPTH - BURST - 4 cycles.
module axi_reader #(
    parameter  int ADDR_WIDTH = 32,   // bits of a byte's address
    parameter  int BURST      = 16,   // the longest burst, in words
    parameter  int DEPTH      = 256,  // words in the FIFO, a power of two from BURST
    localparam int WORD_WIDTH = ADDR_WIDTH - 6
) (
    input  logic                  clk,
    input  logic                  rst,            // with the bus, or while quiet
    input  logic                  halt,           // start no more bursts
    output logic                  quiet,          // no burst is under way
    output logic [           1:0] fault,          // the first bad response, or OKAY
    input  logic                  s_valid,        // a range to read
    output logic                  s_ready,
    input  logic [WORD_WIDTH-1:0] s_word,
    input  logic [  WORD_WIDTH:0] s_count,        // at least one
    output logic                  m_valid,        // its words
    input  logic                  m_ready,
    output logic [         511:0] m_data,
    output logic                  m_axi_arvalid,
    input  logic                  m_axi_arready,
    output logic [ADDR_WIDTH-1:0] m_axi_araddr,
    output logic [           7:0] m_axi_arlen,
    input  logic                  m_axi_rvalid,
    output logic                  m_axi_rready,
    input  logic [         511:0] m_axi_rdata,
    input  logic [           1:0] m_axi_rresp
);
  localparam int LEVEL = $clog2(DEPTH) + 1;

  if (DEPTH < BURST) begin : g_bad_depth
    $error("axi_reader: DEPTH must be at least BURST");
  end

  logic burst_valid, burst_ready, issue;
  logic [WORD_WIDTH-1:0] burst_word;
  logic [$clog2(BURST):0] burst_count;
  burst_splitter #(.WORD_WIDTH(WORD_WIDTH), .BURST(BURST)) u_bursts (
      .clk, .rst, .s_valid, .s_ready, .s_word, .s_count,
      .m_valid(burst_valid), .m_ready(burst_ready), .m_word(burst_word), .m_count(burst_count)
  );

  logic [LEVEL-1:0] unused_level, due_q, free_q;  // words on their way to the FIFO; its places that none has or is due for
  logic kept;
  assign kept = !m_axi_rresp[1] && !fault[1];
  stream_fifo #(.WIDTH(512), .DEPTH(DEPTH)) u_fifo (
      .clk, .rst,
      .s_valid(m_axi_rvalid && kept), .s_ready(m_axi_rready), .s_data(m_axi_rdata),
      .m_valid, .m_ready, .m_data, .level(unused_level)
  );

  assign burst_ready = !halt && (!m_axi_arvalid || m_axi_arready) && LEVEL'(burst_count) <= free_q;
  assign issue = burst_valid && burst_ready;
  logic [LEVEL-1:0] still_due, freed;
  assign still_due = due_q - LEVEL'(m_axi_rvalid);
  assign freed = free_q + LEVEL'(m_axi_rvalid && !kept) + LEVEL'(m_valid && m_ready);
  assign quiet = due_q == '0;

  always_ff @(posedge clk)
    if (issue) begin
      m_axi_araddr <= {burst_word, 6'd0};
      m_axi_arlen  <= 8'(burst_count) - 1'b1;
    end

  always_ff @(posedge clk)
    if (rst) begin
      m_axi_arvalid <= 1'b0;
      due_q         <= '0;
      free_q        <= LEVEL'(DEPTH);
      fault         <= 2'b00;
    end else begin
      m_axi_arvalid <= issue || (m_axi_arvalid && !m_axi_arready);
      due_q <= issue ? still_due + LEVEL'(burst_count) : still_due;
      free_q <= issue ? freed - LEVEL'(burst_count) : freed;
      if (m_axi_rvalid && m_axi_rresp[1] && !fault[1]) fault <= m_axi_rresp;
    end
endmodule
