// An AXI4-Lite slave in front of 32-bit registers. Address and data may come in either order, every
// response is OKAY, and no output depends on an input in the same cycle.
module axil_slave (
    input  logic        clk,
    input  logic        rst,
    input  logic        s_axil_awvalid,
    output logic        s_axil_awready,
    input  logic [ 7:0] s_axil_awaddr,
    input  logic        s_axil_wvalid,
    output logic        s_axil_wready,
    input  logic [31:0] s_axil_wdata,
    input  logic [ 3:0] s_axil_wstrb,
    output logic        s_axil_bvalid,
    input  logic        s_axil_bready,
    output logic [ 1:0] s_axil_bresp,
    input  logic        s_axil_arvalid,
    output logic        s_axil_arready,
    input  logic [ 7:0] s_axil_araddr,
    output logic        s_axil_rvalid,
    input  logic        s_axil_rready,
    output logic [31:0] s_axil_rdata,
    output logic [ 1:0] s_axil_rresp,
    output logic        write_valid,     // for one cycle, before the response
    output logic [ 5:0] write_index,     // in words
    output logic [31:0] write_data,
    output logic [ 3:0] write_strobes,
    output logic [ 5:0] read_index,
    input  logic [31:0] read_data        // of read_index, in the same cycle
);
  logic [3:0] unused_byte_offsets;
  assign unused_byte_offsets = {s_axil_awaddr[1:0], s_axil_araddr[1:0]};

  assign s_axil_bresp = 2'b00;
  assign s_axil_rresp = 2'b00;
  assign s_axil_arready = !s_axil_rvalid;
  assign write_valid = !s_axil_awready && !s_axil_wready && !s_axil_bvalid;
  assign read_index = s_axil_araddr[7:2];

  always_ff @(posedge clk)
    if (rst) begin
      s_axil_awready <= 1'b1;
      s_axil_wready  <= 1'b1;
      s_axil_bvalid  <= 1'b0;
      s_axil_rvalid  <= 1'b0;
    end else begin
      s_axil_awready <= s_axil_awready ? !s_axil_awvalid : write_valid;
      s_axil_wready  <= s_axil_wready ? !s_axil_wvalid : write_valid;
      s_axil_bvalid  <= s_axil_bvalid ? !s_axil_bready : write_valid;
      s_axil_rvalid  <= s_axil_rvalid ? !s_axil_rready : s_axil_arvalid;
    end

  always_ff @(posedge clk) begin
    if (s_axil_awready) write_index <= s_axil_awaddr[7:2];
    if (s_axil_wready) {write_strobes, write_data} <= {s_axil_wstrb, s_axil_wdata};
    if (s_axil_arready) s_axil_rdata <= read_data;
  end
endmodule
