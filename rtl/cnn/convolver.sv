// Feeds the VEC_SIZE x CU_NUM array from a window stream and a weight RAM, and adds up each window.
// Parameters come as words: {scale, bias} in 32 bits each for every channel, then the weights in the
// windows' order, CU_NUM vectors of int8 at a time. Latency 3 + log2(VEC_SIZE) from a window's end.
module convolver #(
    parameter  int VEC_SIZE = 2,   // input channels a cycle
    parameter  int CU_NUM   = 4,   // output channels
    parameter  int DEPTH    = 16,  // cycles in the longest window
    localparam int SUM      = cnn_pkg::SUM
) (
    input  logic                   clk,
    input  logic                   rst,           // between passes; parameters are kept
    input  logic                   loading,       // a load starts when this rises
    input  logic                   load_valid,    // only while loading
    input  logic [          511:0] load_data,
    input  logic                   s_valid,
    input  logic                   s_first,
    input  logic                   s_last,
    input  logic [VEC_SIZE*16-1:0] s_values,
    output logic                   m_valid,
    output logic [ CU_NUM*SUM-1:0] m_sums,        // with the biases
    output logic [  CU_NUM*24-1:0] scales
);
  localparam int ENTRY = VEC_SIZE * CU_NUM * 8;
  localparam int BANKS = cnn_pkg::entry_words(VEC_SIZE, CU_NUM);
  localparam int BANK = ENTRY / BANKS;
  localparam int DOT = 24 + $clog2(VEC_SIZE);

  if (VEC_SIZE * DEPTH > 32768) begin : g_bad_depth
    $error("convolver: a window of more than 32768 products could overflow its sum");
  end

  // One-hot: where the next word goes. The channels come once, and then the banks go round.
  logic [CU_NUM-1:0] channel_q;
  logic [BANKS-1:0] bank_q;
  logic [$clog2(DEPTH)-1:0] write_q, read_q;
  logic [CU_NUM*32-1:0] biases;

  always_ff @(posedge clk)
    if (!loading) begin
      channel_q <= CU_NUM'(1);
      bank_q    <= '0;
      write_q   <= '0;
    end else if (load_valid) begin
      channel_q <= channel_q << 1;
      bank_q    <= bank_q << 1 | BANKS'(channel_q[CU_NUM-1] || bank_q[BANKS-1]);
      if (bank_q[BANKS-1]) write_q <= write_q + 1'b1;
      for (int k = 0; k < CU_NUM; k++) if (channel_q[k]) {scales[k*24+:24], biases[k*32+:32]} <= load_data[55:0];
    end

  logic [511:0] unused_load_data;
  assign unused_load_data = load_data;

  always_ff @(posedge clk)
    if (rst || (s_valid && s_last)) read_q <= '0;
    else if (s_valid) read_q <= read_q + 1'b1;

  logic [ENTRY-1:0] weights_q;
  for (genvar b = 0; b < BANKS; b++) begin : g_bank
    logic [BANK-1:0] ram[DEPTH];
    always_ff @(posedge clk) begin
      if (load_valid && bank_q[b]) ram[write_q] <= load_data[BANK-1:0];
      weights_q[b*BANK+:BANK] <= ram[read_q];
    end
  end

  logic valid_q, dot_valid, dot_first, dot_last;
  logic [1:0] ends_q;
  logic [VEC_SIZE*16-1:0] values_q;
  logic [CU_NUM*DOT-1:0] dots;

  always_ff @(posedge clk) begin
    valid_q  <= !rst && s_valid;
    ends_q   <= {s_first, s_last};
    values_q <= s_values;
  end

  dot_products #(.TERMS(VEC_SIZE), .COUNT(CU_NUM), .TAG_WIDTH(2)) u_array (
      .clk, .rst, .s_valid(valid_q), .s_tag(ends_q), .s_values(values_q), .s_weights(weights_q),
      .m_valid(dot_valid), .m_tag({dot_first, dot_last}), .m_sums(dots)
  );

  always_ff @(posedge clk) begin
    m_valid <= !rst && dot_valid && dot_last;
    if (dot_valid)
      for (int k = 0; k < CU_NUM; k++)
        m_sums[k*SUM+:SUM] <= SUM'($signed(dots[k*DOT+:DOT]))
            + (dot_first ? SUM'($signed(biases[k*32+:32])) : m_sums[k*SUM+:SUM]);
  end
endmodule
