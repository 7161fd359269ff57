// What the harness of any engine has: the control port and the memory's knobs for Python, and the
// memory itself. The engine connects with `ENGINE_TIES and .*.
// An X in a layer reaches the saturation flag. The driver reads that as 0, and lives to see the layer named.
`define ENGINE_SYSTEM_PORTS \
    input  logic clk, rst, \
    input  logic [31:0] seed, stall_chance, latency, writable_from, writable_to, host_word, host_words, \
    input  logic host_put, host_get, \
    output logic irq, \
    input  logic s_axil_awvalid, s_axil_wvalid, s_axil_bready, s_axil_arvalid, s_axil_rready, \
    output logic s_axil_awready, s_axil_wready, s_axil_bvalid, s_axil_arready, s_axil_rvalid, \
    input  logic [7:0] s_axil_awaddr, s_axil_araddr, \
    input  logic [31:0] s_axil_wdata, \
    input  logic [3:0] s_axil_wstrb, \
    output logic [1:0] s_axil_bresp, s_axil_rresp, \
    output logic [31:0] s_axil_rdata

`define ENGINE_MEMORY(words, journal) \
    logic m_axi_awvalid, m_axi_awready, m_axi_wvalid, m_axi_wready, m_axi_wlast, m_axi_bvalid, m_axi_bready; \
    logic m_axi_arvalid, m_axi_arready, m_axi_rvalid, m_axi_rready, m_axi_rlast; \
    logic [31:0] m_axi_awaddr, m_axi_araddr; \
    logic [7:0] m_axi_awlen, m_axi_arlen; \
    logic [63:0] m_axi_wstrb; \
    logic [511:0] m_axi_wdata, m_axi_rdata; \
    axi_memory #(.WORDS(words), .JOURNAL(journal)) u_memory (.*); \
    logic [31:0] register_word; \
    always @* for (int i = 0; i < 32; i++) s_axil_rdata[i] = register_word[i] === 1'b1;

`define ENGINE_TIES .s_axil_rdata(register_word), `ENGINE_UNUSED

`define ENGINE_UNUSED \
    .m_axi_awid(), .m_axi_awsize(), .m_axi_awburst(), .m_axi_awcache(), .m_axi_awprot(), \
    .m_axi_arid(), .m_axi_arsize(), .m_axi_arburst(), .m_axi_arcache(), .m_axi_arprot(), \
    .m_axi_bid(1'b0), .m_axi_bresp(2'b00), .m_axi_rid(1'b0), .m_axi_rresp(2'b00)
