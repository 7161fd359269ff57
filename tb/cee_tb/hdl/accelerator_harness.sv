`include "engine_system.svh"
`include "network_parameters.svh"

// The accelerator on a memory in HDL. Python works the control port, and sleeps while a job runs.
module accelerator_harness #(`NETWORK_PARAMETERS) (
    `ENGINE_SYSTEM_PORTS,
    input logic record
);
  `ENGINE_MEMORY(1 << 19, 0)

  accelerator #(`NETWORK_OVERRIDES) u_accelerator (`ENGINE_TIES, .*);

`define PIPELINE u_accelerator.u_pipeline
`include "pipeline_probe.svh"
`ifdef RECORDER
`include "recorder.svh"  // written by checked/recorder.py
`endif
endmodule
