// Each request makes one register access and gets one response, whatever the master does.
module axil_slave_proof (
    input logic clk, rst, s_axil_awvalid, s_axil_wvalid, s_axil_bready, s_axil_arvalid, s_axil_rready,
    input logic [7:0] s_axil_awaddr, s_axil_araddr,
    input logic [31:0] s_axil_wdata, read_data,
    input logic [3:0] s_axil_wstrb
);
  logic s_axil_awready, s_axil_wready, s_axil_bvalid, s_axil_arready, s_axil_rvalid, write_valid;
  logic [1:0] s_axil_bresp, s_axil_rresp;
  logic [31:0] s_axil_rdata, write_data;
  logic [5:0] write_index, read_index;
  logic [3:0] write_strobes;
  axil_slave dut (.*);
  stream_rules #(.WIDTH(2)) u_b (.valid(s_axil_bvalid), .ready(s_axil_bready), .payload(s_axil_bresp), .fresh(), .*);
  stream_rules #(.WIDTH(34)) u_r (
      .valid(s_axil_rvalid), .ready(s_axil_rready), .payload({s_axil_rresp, s_axil_rdata}), .fresh(), .*
  );

  logic aw, w, b, ar, r;  // handshakes
  assign aw = s_axil_awvalid && s_axil_awready;
  assign w  = s_axil_wvalid && s_axil_wready;
  assign b  = s_axil_bvalid && s_axil_bready;
  assign ar = s_axil_arvalid && s_axil_arready;
  assign r  = s_axil_rvalid && s_axil_rready;

  logic [1:0] addresses_q, words_q;  // taken and not yet written
  logic [1:0] writes_q, reads_q;  // done and not yet answered
  logic [5:0] index_q;
  logic [35:0] written_q;
  logic [31:0] read_q;
  always_ff @(posedge clk) begin
    addresses_q <= rst ? '0 : addresses_q + aw - write_valid;
    words_q     <= rst ? '0 : words_q + w - write_valid;
    writes_q    <= rst ? '0 : writes_q + write_valid - b;
    reads_q     <= rst ? '0 : reads_q + ar - r;
    if (aw) index_q <= s_axil_awaddr[7:2];
    if (w) written_q <= {s_axil_wstrb, s_axil_wdata};
    if (ar) read_q <= read_data;
  end

  always_comb
    if (!rst) begin
      one_write: assert (write_valid == (addresses_q != 0 && words_q != 0 && writes_q == 0));
      one_write_response: assert (writes_q == 2'(s_axil_bvalid));
      one_read_response: assert (reads_q == 2'(s_axil_rvalid));
      okay: assert (s_axil_bresp == 0 && s_axil_rresp == 0);
      if (addresses_q != 0) right_index: assert (write_index == index_q);
      if (words_q != 0) right_word: assert ({write_strobes, write_data} == written_q);
      if (ar) right_register: assert (read_index == s_axil_araddr[7:2]);
      if (s_axil_rvalid) right_answer: assert (s_axil_rdata == read_q);

      inv_waiting: assert (addresses_q == {1'b0, !s_axil_awready} && words_q == {1'b0, !s_axil_wready});

      address_first: cover (w && addresses_q != 0);
      data_first: cover (aw && words_q != 0);
      write_behind_response: cover (b && addresses_q != 0 && words_q != 0);
      both_answered: cover (b && r);
    end
endmodule
