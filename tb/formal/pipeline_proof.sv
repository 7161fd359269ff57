// The pipeline's flow control, whatever its inputs do. No property reads the data, so the arithmetic drops out.
module pipeline_proof #(
    parameter int                  LENGTH      = 4,
    parameter int                  LANES       = 2,
    parameter int                  LAYERS      = 1,
    parameter logic [LAYERS*8-1:0] DILATIONS   = 1,
    parameter int                  CLASSES     = 1,
    parameter int                  LATENCY     = 15  // of a lone token, by the formula in docs/integrate/pipeline.md
) (
    input logic clk, rst, flush, s_axis_weights_tvalid, s_axis_tvalid, s_axis_tlast, m_axis_tready,
    input logic [LANES*8-1:0] s_axis_weights_tdata,
    input logic [LANES*16-1:0] s_axis_tdata
);
  localparam int BEATS = LENGTH / LANES;
  localparam int FIFO_LATENCY = 2;
  localparam int FLIGHT = LATENCY - (BEATS - 1) - FIFO_LATENCY;  // from a token's last beat to the FIFO
  localparam int COUNT = 7;

  logic weights_loaded, s_axis_weights_tready, s_axis_tready, m_axis_tvalid;
  pipeline #(.LENGTH(LENGTH), .LANES(LANES), .LAYERS(LAYERS), .DILATIONS(DILATIONS), .CLASSES(CLASSES)) dut (
      .m_axis_tuser(), .m_axis_tdata(), .*
  );

  // Tokens as the ports show them. After an early TLAST, a token goes on by itself to its length.
  logic clear, taken, advances, starts, ends, delivered, padding_q;
  logic [$clog2(BEATS):0] beat_q;
  assign clear = rst || flush;
  assign taken = s_axis_tvalid && s_axis_tready;
  assign advances = taken || padding_q;
  assign starts = taken && beat_q == 0;
  assign ends = advances && beat_q == BEATS - 1;
  assign delivered = m_axis_tvalid && m_axis_tready;

  logic [FLIGHT-1:0] ended_q;  // bit n: a token ended n + 1 cycles ago
  logic [COUNT-1:0] flying_q, waiting_q;  // tokens on their way to the FIFO, and results in it
  logic arrives;
  assign arrives = ended_q[FLIGHT-1];
  always_ff @(posedge clk)
    if (clear) begin
      {beat_q, padding_q, ended_q, flying_q, waiting_q} <= '0;
    end else begin
      beat_q    <= ends ? '0 : beat_q + advances;
      padding_q <= advances && !ends && (padding_q || s_axis_tlast);
      ended_q   <= {ended_q[FLIGHT-2:0], ends};
      flying_q  <= flying_q + starts - arrives;
      waiting_q <= waiting_q + arrives - delivered;
    end

  logic [LAYERS*40+CLASSES*16-1:0] scalars, scalars_q;
  logic weights_change, waited_q;
  assign scalars = {dut.taps, dut.conv_biases, dut.class_biases};
  assign weights_change = scalars != scalars_q || dut.write_class != 0;
  always_ff @(posedge clk) begin
    scalars_q <= scalars;
    waited_q  <= !clear && waiting_q > delivered;
  end

  logic [COUNT-1:0] under_way;
  always_comb begin
    under_way = COUNT'(beat_q != 0);
    for (int n = 0; n < FLIGHT; n++) under_way += COUNT'(ended_q[n]);
  end

  always_comb
    if (!rst) begin
      one_result_each: assert (dut.result_valid == arrives);
      if (dut.result_valid) no_overflow: assert (dut.u_result_fifo.s_ready);
      if (m_axis_tvalid) no_extra_result: assert (waiting_q != 0);
      if (waited_q) offers: assert (m_axis_tvalid);
      if (weights_change) steady_weights: assert (flying_q == 0);
      if (starts) weights_first: assert (weights_loaded && !s_axis_weights_tready);
      if (padding_q) no_beat_dropped: assert (!s_axis_tready);

      inv_framer: assert (dut.u_token_framer.beat_q == beat_q && dut.u_token_framer.padding_q == padding_q);
      inv_beat: assert (beat_q < BEATS && (beat_q != 0 || !padding_q));
      inv_flying: assert (flying_q == under_way);
      inv_waiting: assert (dut.results == waiting_q);
      inv_promised: assert (dut.u_admission.promised == flying_q + waiting_q);
      inv_room: assert (dut.u_admission.promised <= dut.DEPTH && waiting_q <= dut.DEPTH);
      if (s_axis_weights_tready) inv_loading: assert (flying_q == 0 && !weights_loaded);

      fifo_fills: cover (waiting_q == dut.DEPTH);
      delivers_under_load: cover (delivered && flying_q > 1);
      image_waits: cover (s_axis_weights_tvalid && dut.u_admission.draining_q && flying_q > 1);
      reload_with_results_waiting: cover (weights_change && waiting_q != 0);
      flush_in_flight: cover (flush && flying_q != 0);
    end

  if (BEATS > 1) begin : g_long_tokens
    always_comb if (!rst) pads: cover (padding_q);
  end
endmodule
