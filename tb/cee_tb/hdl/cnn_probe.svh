// For a harness with `u_cnn_engine` and a `u_memory` that keeps a journal. At the end of each pass it notes the
// cycles, the words read and written, and the time. checked/cnn/probe.py reads both files.
int passes_file = 0;
longint pass_cycles = 0, pass_reads = 0, pass_writes = 0;

always @(posedge clk)
  if (!rst && $time != 0) begin
    if (passes_file == 0) passes_file = $fopen("passes.txt", "w");
    pass_cycles += longint'(u_cnn_engine.busy && !u_cnn_engine.finished);
    pass_reads += longint'(u_cnn_engine.m_axi_rvalid && u_cnn_engine.m_axi_rready);
    pass_writes += longint'(u_cnn_engine.m_axi_wvalid && u_cnn_engine.m_axi_wready);
    if (u_cnn_engine.pass_done) begin
      $fdisplay(passes_file, "%0d %0d %0d %0d", pass_cycles, pass_reads, pass_writes, $time);
      $fflush(passes_file);
      $fflush(u_memory.journal);
      {pass_cycles, pass_reads, pass_writes} = '0;
    end
  end
