`include "network_parameters.svh"

// The pipeline between files, so that Python acts once a chunk and not once a cycle.
module pipeline_harness #(`NETWORK_PARAMETERS) (
    input  logic        clk,
    input  logic        rst,
    input  logic [31:0] seed,
    input  logic [31:0] stall_chance,  // out of 2^32
    input  logic        record,
    input  logic        play_weights,  // from weights.bin
    input  logic        play_tokens,   // from tokens.bin
    input  logic [31:0] tokens,        // how many that holds
    output logic        weights_loaded,
    output logic        done           // each has its result
);
  logic [2:0] stall;
  for (genvar i = 0; i < 3; i++) begin : g_dice
    stall_dice #(.SALT(i + 1)) u_dice (.clk, .rst, .seed, .chance(stall_chance), .stall(stall[i]));
  end

  logic s_axis_weights_tvalid, s_axis_weights_tready;
  logic [LANES*8-1:0] s_axis_weights_tdata;
  file_source #(.FILE("weights.bin"), .WIDTH(LANES * 8)) u_weights (
      .clk, .rst, .play(play_weights), .idle(stall[0]),
      .valid(s_axis_weights_tvalid), .ready(s_axis_weights_tready), .last(), .data(s_axis_weights_tdata)
  );

  logic s_axis_tvalid, s_axis_tready, s_axis_tlast;
  logic [LANES*16-1:0] s_axis_tdata;
  file_source #(.FILE("tokens.bin"), .WIDTH(LANES * 16), .BEATS(LENGTH / LANES)) u_tokens (
      .clk, .rst, .play(play_tokens), .idle(stall[1]),
      .valid(s_axis_tvalid), .ready(s_axis_tready), .last(s_axis_tlast), .data(s_axis_tdata)
  );

  logic m_axis_tvalid, m_axis_tready;
  always_ff @(posedge clk) m_axis_tready <= !rst && !stall[2];

  pipeline #(`NETWORK_OVERRIDES) u_pipeline (.flush(1'b0), .m_axis_tuser(), .m_axis_tdata(), .*);

  int results;
  always_ff @(posedge clk) begin
    results <= play_tokens ? results + 32'(m_axis_tvalid && m_axis_tready) : 0;
    done <= play_tokens && results >= tokens;
  end

`define PIPELINE u_pipeline
`include "pipeline_probe.svh"
`ifdef RECORDER
`include "recorder.svh"  // written by checked/recorder.py
`endif
endmodule
