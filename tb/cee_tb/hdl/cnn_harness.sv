`include "cnn_parameters.svh"
`include "engine_system.svh"

// The CNN engine on a memory in HDL.
module cnn_harness #(`CNN_PARAMETERS) (
    `ENGINE_SYSTEM_PORTS
);
  `ENGINE_MEMORY(MEMORY_WORDS, 1)

  cnn_engine #(`CNN_OVERRIDES) u_cnn_engine (`ENGINE_TIES, .*);

`include "cnn_probe.svh"

`ifdef RECORDER
`include "recorder.svh"  // written by checked/recorder.py
`endif
endmodule
