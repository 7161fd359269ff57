`include "cnn_parameters.svh"
`include "engine_system.svh"
`include "network_parameters.svh"

// What one of the two devices drives, and what it may see only in its turn.
`define DEVICE_PORTS(out, turn) \
    .irq(out.irq), .s_axil_awready(out.awready), .s_axil_wready(out.wready), .s_axil_arready(out.arready), \
    .s_axil_bvalid(out.bvalid), .s_axil_bresp(out.bresp), \
    .s_axil_rvalid(out.rvalid), .s_axil_rresp(out.rresp), .s_axil_rdata(out.rdata), \
    .m_axi_awvalid(out.awvalid), .m_axi_awaddr(out.awaddr), .m_axi_awlen(out.awlen), .m_axi_bready(out.bready), \
    .m_axi_wvalid(out.wvalid), .m_axi_wdata(out.wdata), .m_axi_wstrb(out.wstrb), .m_axi_wlast(out.wlast), \
    .m_axi_arvalid(out.arvalid), .m_axi_araddr(out.araddr), .m_axi_arlen(out.arlen), .m_axi_rready(out.rready), \
    .s_axil_awvalid(s_axil_awvalid && turn), .s_axil_wvalid(s_axil_wvalid && turn), \
    .s_axil_arvalid(s_axil_arvalid && turn), \
    .m_axi_bvalid(m_axi_bvalid && turn), .m_axi_rvalid(m_axi_rvalid && turn), `ENGINE_UNUSED

// The CNN engine and the accelerator on one memory in HDL. They take turns at it and at the control port.
module system_harness #(
    `NETWORK_PARAMETERS,
    `CNN_PARAMETERS
) (
    `ENGINE_SYSTEM_PORTS,
    input logic record,
    input logic accelerator_turn  // changes only while the clock is high
);
  `ENGINE_MEMORY(MEMORY_WORDS, 1)

  typedef struct packed {
    logic [511:0] wdata;
    logic [63:0] wstrb;
    logic [31:0] awaddr, araddr, rdata;
    logic [7:0] awlen, arlen;
    logic [1:0] bresp, rresp;
    logic awvalid, wvalid, wlast, bready, arvalid, rready;
    logic irq, awready, wready, bvalid, arready, rvalid;
  } outputs_t;

  outputs_t of_engine, of_accelerator;
  assign {
    m_axi_wdata, m_axi_wstrb, m_axi_awaddr, m_axi_araddr, register_word, m_axi_awlen, m_axi_arlen,
    s_axil_bresp, s_axil_rresp, m_axi_awvalid, m_axi_wvalid, m_axi_wlast, m_axi_bready, m_axi_arvalid, m_axi_rready,
    irq, s_axil_awready, s_axil_wready, s_axil_bvalid, s_axil_arready, s_axil_rvalid
  } = accelerator_turn ? of_accelerator : of_engine;

  cnn_engine #(`CNN_OVERRIDES) u_cnn_engine (`DEVICE_PORTS(of_engine, !accelerator_turn), .*);

  // The encoder takes nearly all the cycles, and a stopped accelerator costs the simulator nothing meanwhile.
  wire accelerator_clk = clk || !(accelerator_turn || rst);
  accelerator #(`NETWORK_OVERRIDES) u_accelerator (
      .clk(accelerator_clk), `DEVICE_PORTS(of_accelerator, accelerator_turn), .*
  );

  always @(posedge clk)
    if (!rst && $time != 0 && accelerator_turn) begin
      if (of_engine.awvalid || of_engine.wvalid || of_engine.arvalid)
        $fatal(1, "at %0d ns, the engine uses the memory while it has no job", $time);
      if (m_axi_bvalid) $fflush(u_memory.journal);  // or these writes would turn up among the engine's next
    end

`define PIPELINE u_accelerator.u_pipeline
`include "pipeline_probe.svh"
`include "cnn_probe.svh"
`ifdef RECORDER
`include "recorder.svh"  // written by checked/recorder.py
`endif
endmodule
