`include "engine_system.svh"

// The CNN engine on a memory in HDL.
module cnn_harness #(
    parameter int VEC_SIZE = 16, CU_NUM = 32, WEIGHT_DEPTH = 2048, INPUT_DEPTH = 8192, OPERAND_DEPTH = 2048,
    parameter int MEMORY_WORDS = 1024
) (
    `ENGINE_SYSTEM_PORTS
);
  `ENGINE_MEMORY(MEMORY_WORDS, 1)

  cnn_engine #(
      .VEC_SIZE(VEC_SIZE), .CU_NUM(CU_NUM),
      .WEIGHT_DEPTH(WEIGHT_DEPTH), .INPUT_DEPTH(INPUT_DEPTH), .OPERAND_DEPTH(OPERAND_DEPTH)
  ) u_cnn_engine (`ENGINE_TIES, .*);

`include "cnn_probe.svh"

`ifdef RECORDER
`include "recorder.svh"  // written by checked/recorder.py
`endif
endmodule
