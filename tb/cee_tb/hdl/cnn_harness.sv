`include "engine_system.svh"

// The CNN engine on a memory in HDL. It notes the cycles, the bus traffic and the end of each pass.
module cnn_harness #(
    parameter int VEC_SIZE = 16, CU_NUM = 32, WEIGHT_DEPTH = 2048, INPUT_DEPTH = 8192, POOL_DEPTH = 1024,
    parameter int MEMORY_WORDS = 1024
) (
    `ENGINE_SYSTEM_PORTS
);
  `ENGINE_MEMORY(MEMORY_WORDS)

  cnn_engine #(
      .VEC_SIZE(VEC_SIZE), .CU_NUM(CU_NUM),
      .WEIGHT_DEPTH(WEIGHT_DEPTH), .INPUT_DEPTH(INPUT_DEPTH), .POOL_DEPTH(POOL_DEPTH)
  ) u_cnn_engine (`ENGINE_TIES, .*);

  int file = 0;
  longint cycles = 0, reads = 0, writes = 0;

  always @(posedge clk)
    if (!rst && $time != 0) begin
      if (file == 0) file = $fopen("passes.txt", "w");
      cycles += longint'(u_cnn_engine.busy);
      reads += longint'(m_axi_rvalid && m_axi_rready);
      writes += longint'(m_axi_wvalid && m_axi_wready);
      if (u_cnn_engine.clear_reader) begin
        $fdisplay(file, "%0d %0d %0d %0d", cycles, reads, writes, $time);
        $fflush(file);
        {cycles, reads, writes} = '0;
      end
    end

`ifdef RECORDER
`include "recorder.svh"  // written by checked/recorder.py
`endif
endmodule
