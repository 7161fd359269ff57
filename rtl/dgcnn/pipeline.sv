// The fused network between AXI4-Stream ports: tokens in, one beat of logits for each token out.
//
//   token framer - layer stack - classifier - result FIFO
//
// It takes a beat every cycle. No ready depends on an input in the same cycle.
// LANES * (3 * LAYERS + CLASSES) multipliers by default. docs/integrate/pipeline.md gives the protocol and the latency.
module pipeline #(
    parameter  int                  LENGTH      = 1024,             // values in a token, to 16384
    parameter  int                  LANES       = 32,               // 1 to 32, a power of two dividing LENGTH
    parameter  int                  LAYERS      = 24,               // PEs
    parameter  logic [LAYERS*8-1:0] DILATIONS   = {8{24'h040201}},  // a byte a layer, layer 0 lowest
    parameter  int                  CLASSES     = 34,               // logits, to 512
    parameter  int                  GATE        = 0,                // 0 highway, 1 input, 2 glu
    parameter  int                  DATA_FRAC   = 8,                // fraction bits of data, 6 to 12
    parameter  int                  WEIGHT_FRAC = 6,                // of taps, 0 to 7
    parameter  int                  FC_FRAC     = 10,               // of classifier weights, 0 to 15
    localparam int                  FLAGS       = dgcnn_pkg::FLAGS,
    localparam int                  RESULT      = (CLASSES + 1) * 16
) (
    input  logic                clk,
    input  logic                rst,
    input  logic                flush,                  // a reset that keeps a loaded image
    output logic                weights_loaded,         // tokens wait until it is high
    // The weight image
    input  logic                s_axis_weights_tvalid,
    output logic                s_axis_weights_tready,
    input  logic [ LANES*8-1:0] s_axis_weights_tdata,
    // Tokens
    input  logic                s_axis_tvalid,
    output logic                s_axis_tready,
    input  logic                s_axis_tlast,
    input  logic [LANES*16-1:0] s_axis_tdata,
    // Results
    output logic                m_axis_tvalid,
    input  logic                m_axis_tready,
    output logic [   FLAGS-1:0] m_axis_tuser,           // {saturated, misframed}
    output logic [  RESULT-1:0] m_axis_tdata            // {argmax, logits}, logit 0 lowest
);
  if (LANES < 1 || LANES > 32 || LANES != 1 << $clog2(LANES)) begin : g_bad_lanes
    $error("pipeline: LANES must be 1, 2, 4, 8, 16 or 32");
  end
  if (LENGTH < 1 || LENGTH > 16384 || LENGTH % LANES != 0) begin : g_bad_length
    $error("pipeline: LENGTH must be a multiple of LANES, from 1 to 16384");
  end
  if (LAYERS < 1) begin : g_bad_layers
    $error("pipeline: LAYERS must be at least 1");
  end
  if (CLASSES < 1 || CLASSES > 512) begin : g_bad_classes
    $error("pipeline: CLASSES must be 1 to 512");
  end

  // At least the cycles from a token's last beat in to its result out.
  function automatic int drain_cycles(input int layers);
    drain_cycles = dgcnn_pkg::LOGIT_STAGES + $clog2(LANES) + $clog2(CLASSES) + 5;
    for (int n = 0; n < layers; n++)
      drain_cycles = drain_cycles + dgcnn_pkg::reach(32'(DILATIONS[n*8+:8]), LANES)
          + dgcnn_pkg::MAPPING_STAGES + dgcnn_pkg::MAC_STAGES
          + dgcnn_pkg::SIGMOID_STAGES + dgcnn_pkg::GATE_STAGES;
  endfunction

  localparam int BEATS = LENGTH / LANES;
  // A place for every token in flight at full rate.
  localparam int DEPTH = 1 << $clog2(drain_cycles(LAYERS) / BEATS + 2);

  logic clear;
  assign clear = rst || flush;

  logic may_start, started, weights_last;
  logic [$clog2(DEPTH):0] results;
  admission #(.DEPTH(DEPTH)) u_admission (
      .clk, .rst, .flush, .may_start, .started, .delivered(m_axis_tvalid && m_axis_tready), .results,
      .weights_valid(s_axis_weights_tvalid), .weights_ready(s_axis_weights_tready),
      .weights_last, .weights_loaded
  );

  logic [CLASSES-1:0] write_class;
  logic [dgcnn_pkg::index_width(BEATS)-1:0] write_row;
  logic [LAYERS*24-1:0] taps;
  logic [LAYERS*16-1:0] conv_biases;
  logic [CLASSES*16-1:0] class_biases;
  weight_loader #(.LANES(LANES), .BEATS(BEATS), .LAYERS(LAYERS), .CLASSES(CLASSES)) u_weight_loader (
      .clk, .rst(clear),
      .s_valid(s_axis_weights_tvalid && s_axis_weights_tready), .s_data(s_axis_weights_tdata),
      .last(weights_last), .write_class, .write_row, .taps, .conv_biases, .class_biases
  );

  logic x_valid, x_last, x_misframed;
  logic [LANES*16-1:0] x;
  token_framer #(.LANES(LANES), .BEATS(BEATS)) u_token_framer (
      .clk, .rst(clear), .may_start, .started,
      .s_axis_tvalid, .s_axis_tready, .s_axis_tlast, .s_axis_tdata,
      .m_valid(x_valid), .m_last(x_last), .m_misframed(x_misframed), .m_data(x)
  );

  logic y_valid, y_last;
  logic [FLAGS-1:0] y_flags;
  logic [LANES*16-1:0] y;
  layer_stack #(
      .LANES(LANES), .LAYERS(LAYERS), .DILATIONS(DILATIONS), .GATE(GATE),
      .DATA_FRAC(DATA_FRAC), .WEIGHT_FRAC(WEIGHT_FRAC)
  ) u_layer_stack (
      .clk, .rst(clear), .taps, .biases(conv_biases),
      .s_valid(x_valid), .s_last(x_last),
      .s_flags(FLAGS'(x_misframed) << dgcnn_pkg::FLAG_MISFRAMED), .s_data(x),
      .m_valid(y_valid), .m_last(y_last), .m_flags(y_flags), .m_data(y)
  );

  logic result_valid;
  logic [FLAGS-1:0] result_flags;
  logic [CLASSES*16-1:0] logits;
  logic [15:0] best;
  classifier #(.LANES(LANES), .BEATS(BEATS), .CLASSES(CLASSES), .FC_FRAC(FC_FRAC)) u_classifier (
      .clk, .rst(clear),
      .write_class, .write_row, .write_data(s_axis_weights_tdata), .biases(class_biases),
      .s_valid(y_valid), .s_last(y_last), .s_flags(y_flags), .s_data(y),
      .m_valid(result_valid), .m_flags(result_flags), .m_logits(logits), .m_argmax(best)
  );

  logic unused_ready;  // admission has kept a place for every result
  stream_fifo #(.WIDTH(FLAGS + RESULT), .DEPTH(DEPTH)) u_result_fifo (
      .clk, .rst(clear),
      .s_valid(result_valid), .s_ready(unused_ready), .s_data({result_flags, best, logits}),
      .m_valid(m_axis_tvalid), .m_ready(m_axis_tready), .m_data({m_axis_tuser, m_axis_tdata}),
      .level(results)
  );
endmodule
