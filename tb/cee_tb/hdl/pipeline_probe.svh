// Included by a harness that defines `PIPELINE, the path to the pipeline. While `record` is high it
// writes every beat of every layer, every result and their times to files; capture.py reads them.
localparam int PROBE_BEAT = (LANES + 1) / 2 * 32;
localparam int PROBE_RESULT = (CLASSES + 2) / 2 * 32;

int beats_file = 0, results_file = 0;
int cycle = 0, beats_in, first_beat_cycle, result_cycle;
logic result_waits;

always @(posedge clk) begin
  cycle <= cycle + 1;
  result_waits <= `PIPELINE.m_axis_tvalid && !`PIPELINE.m_axis_tready;
  if (record && beats_file == 0) begin
    beats_file = $fopen("beats.bin", "wb");
    results_file = $fopen("results.bin", "wb");
    beats_in = 0;
  end else if (!record && beats_file != 0) begin
    $fclose(beats_file);
    $fwrite(results_file, "%u%u", beats_in, first_beat_cycle);
    $fclose(results_file);
    beats_file = 0;
  end

  if (record) begin
    if (`PIPELINE.s_axis_tvalid && `PIPELINE.s_axis_tready) begin
      if (beats_in == 0) first_beat_cycle = cycle;
      beats_in = beats_in + 1;
    end
    if (!result_waits) result_cycle = cycle;  // a result is out when it is offered, however late it is taken
    if (`PIPELINE.m_axis_tvalid && `PIPELINE.m_axis_tready)
      $fwrite(results_file, "%u%u%u", result_cycle,
              {15'd0, ^{`PIPELINE.m_axis_tuser, `PIPELINE.m_axis_tdata} === 1'bx, 16'(`PIPELINE.m_axis_tuser)},
              PROBE_RESULT'(`PIPELINE.m_axis_tdata));
  end
end

for (genvar n = 0; n < LAYERS; n++) begin : g_probe
  wire valid = `PIPELINE.u_layer_stack.g_link[n+1].valid;
  wire [LANES*16-1:0] data = `PIPELINE.u_layer_stack.g_link[n+1].data;
  always @(posedge clk)
    if (record && valid !== 1'b0)
      $fwrite(beats_file, "%u", {PROBE_BEAT'(data), cycle, 15'd0, ^{valid, data} === 1'bx, 16'(n)});
end

stream_checker #(.WIDTH(2 + (CLASSES + 1) * 16)) u_result_checker (
    .clk, .rst(`PIPELINE.rst || `PIPELINE.flush),
    .valid(`PIPELINE.m_axis_tvalid), .ready(`PIPELINE.m_axis_tready),
    .payload({`PIPELINE.m_axis_tuser, `PIPELINE.m_axis_tdata})
);
