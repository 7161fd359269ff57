// One dilated gated convolution layer. It never stalls: a beat in gives a beat out.
//
//   input-mapping buffer -+- MAC array -+- sigmoid LUT -+- gate
//                         |             +- conv buffer -+
//                         +- input buffer --------------+
//
// Latency ceil(DILATION / LANES) + 6 with the minimum stages. Three multipliers a lane where 2 * DILATION
// divides LANES, and never more than four.
module pe #(
    parameter  int LANES       = 4,  // values in a beat
    parameter  int DILATION    = 1,  // distance between taps, 1 to 16
    parameter  int GATE        = 0,  // 0 highway, 1 input, 2 glu
    parameter  int DATA_FRAC   = 8,  // fraction bits of data, 6 to 12
    parameter  int WEIGHT_FRAC = 6,  // fraction bits of taps, 0 to 7
    localparam int BEAT        = LANES * 16,
    localparam int FLAGS       = dgcnn_pkg::FLAGS
) (
    input  logic             clk,
    input  logic             rst,
    input  logic [     23:0] taps,     // {w2, w1, w0}; steady while beats are in flight
    input  logic [     15:0] bias,     // likewise
    input  logic             s_valid,
    input  logic             s_last,   // the token's last beat
    input  logic [FLAGS-1:0] s_flags,
    input  logic [ BEAT-1:0] s_data,
    output logic             m_valid,
    output logic             m_last,
    output logic [FLAGS-1:0] m_flags,  // s_flags, and this layer's saturation
    output logic [ BEAT-1:0] m_data
);
  logic window_valid, window_last, conv_valid, conv_last, conv_saturated, y_saturated;
  logic [FLAGS-1:0] window_flags, conv_flags, y_flags;
  logic [BEAT-1:0] left, centre, right, x, conv;
  logic [LANES*9-1:0] opening;

  input_mapping_buffer #(.LANES(LANES), .DILATION(DILATION)) u_input_mapping_buffer (
      .clk, .rst, .s_valid, .s_last, .s_flags, .s_data,
      .m_valid(window_valid), .m_last(window_last), .m_flags(window_flags),
      .m_left(left), .m_centre(centre), .m_right(right)
  );

  mac_array #(.LANES(LANES), .DILATION(DILATION), .WEIGHT_FRAC(WEIGHT_FRAC)) u_mac_array (
      .clk, .rst, .taps, .bias,
      .s_valid(window_valid), .s_left(left), .s_centre(centre), .s_right(right),
      .m_valid(conv_valid), .m_conv(conv), .m_saturated(conv_saturated)
  );

  delay_line #(.WIDTH(1 + FLAGS + BEAT), .DEPTH(dgcnn_pkg::MAC_STAGES)) u_input_buffer (
      .clk, .rst(1'b0), .d({window_last, window_flags, centre}), .q({conv_last, conv_flags, x})
  );

  sigmoid_lut #(.LANES(LANES), .DATA_FRAC(DATA_FRAC), .STAGES(dgcnn_pkg::SIGMOID_STAGES)) u_sigmoid_lut (
      .clk, .values(GATE == gate_pkg::INPUT ? x : conv), .sigmoids(opening)
  );

  gate #(
      .LANES(LANES), .GATE(GATE), .OPENING_DELAY(dgcnn_pkg::SIGMOID_STAGES), .STAGES(dgcnn_pkg::GATE_STAGES)
  ) u_gate (
      .clk, .rst, .s_valid(conv_valid), .s_x(x), .s_conv(conv), .s_opening(opening),
      .m_valid, .m_y(m_data), .m_saturated(y_saturated)
  );

  delay_line #(.WIDTH(1 + FLAGS), .DEPTH(dgcnn_pkg::SIGMOID_STAGES + dgcnn_pkg::GATE_STAGES)) u_flags (
      .clk,
      .rst(1'b0),
      .d  ({conv_last, conv_flags | FLAGS'(conv_saturated) << dgcnn_pkg::FLAG_SATURATED}),
      .q  ({m_last, y_flags})
  );
  assign m_flags = y_flags | FLAGS'(y_saturated) << dgcnn_pkg::FLAG_SATURATED;
endmodule
