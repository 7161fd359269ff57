// The inter-layer pipeline: LAYERS PEs, each fed beat by beat from the one before.
// Nothing in it stalls, so no net spans the layers. Its latency is the sum of the PEs'.
module layer_stack #(
    parameter  int                  LANES       = 4,           // values in a beat
    parameter  int                  LAYERS      = 3,           // PEs
    parameter  logic [LAYERS*8-1:0] DILATIONS   = 24'h040201,  // a byte a layer, layer 0 lowest
    parameter  int                  GATE        = 0,           // 0 highway, 1 input, 2 glu
    parameter  int                  DATA_FRAC   = 8,           // fraction bits of data, 6 to 12
    parameter  int                  WEIGHT_FRAC = 6,           // fraction bits of taps, 0 to 7
    localparam int                  BEAT        = LANES * 16,
    localparam int                  FLAGS       = dgcnn_pkg::FLAGS
) (
    input  logic                 clk,
    input  logic                 rst,
    input  logic [LAYERS*24-1:0] taps,     // layer 0 lowest; steady while beats are in flight
    input  logic [LAYERS*16-1:0] biases,   // likewise
    input  logic                 s_valid,
    input  logic                 s_last,   // the token's last beat
    input  logic [    FLAGS-1:0] s_flags,
    input  logic [     BEAT-1:0] s_data,
    output logic                 m_valid,
    output logic                 m_last,
    output logic [    FLAGS-1:0] m_flags,
    output logic [     BEAT-1:0] m_data
);
  // g_link[n] enters layer n and leaves layer n - 1. The benches probe these nets by name.
  for (genvar n = 0; n <= LAYERS; n++) begin : g_link
    logic valid, last;
    logic [FLAGS-1:0] flags;
    logic [ BEAT-1:0] data;
  end

  assign g_link[0].valid = s_valid;
  assign g_link[0].last  = s_last;
  assign g_link[0].flags = s_flags;
  assign g_link[0].data  = s_data;

  for (genvar n = 0; n < LAYERS; n++) begin : g_layer
    pe #(
        .LANES(LANES), .DILATION(32'(DILATIONS[n*8+:8])), .GATE(GATE),
        .DATA_FRAC(DATA_FRAC), .WEIGHT_FRAC(WEIGHT_FRAC)
    ) u_pe (
        .clk, .rst, .taps(taps[n*24+:24]), .bias(biases[n*16+:16]),
        .s_valid(g_link[n].valid), .s_last(g_link[n].last),
        .s_flags(g_link[n].flags), .s_data(g_link[n].data),
        .m_valid(g_link[n+1].valid), .m_last(g_link[n+1].last),
        .m_flags(g_link[n+1].flags), .m_data(g_link[n+1].data)
    );
  end

  assign m_valid = g_link[LAYERS].valid;
  assign m_last  = g_link[LAYERS].last;
  assign m_flags = g_link[LAYERS].flags;
  assign m_data  = g_link[LAYERS].data;
endmodule
