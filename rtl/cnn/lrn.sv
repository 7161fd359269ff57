// The factor of local response normalization for LANES channels: a piecewise-linear function, eight
// segments to an octave, of the exact sum of squares over each channel and its neighbours.
// A pixel comes as up to three words: the block below the tile, the tile's, and the block above.
// Latency 6 from its last word. Two multipliers and a table for each lane.
module lrn #(
    parameter  int LANES = 4,  // from 2
    localparam int BEAT  = LANES * 16
) (
    input  logic                clk,
    input  logic                rst,         // between passes; the table is kept
    input  logic                loading,     // a load starts when this rises
    input  logic                load_valid,  // only while loading, once for each segment
    input  logic [        47:0] load_data,   // {drop, base}
    input  logic [         1:0] reach,       // neighbours on each side, to 2
    input  logic                s_valid,
    input  logic                s_first,
    input  logic                s_last,
    input  logic [         1:0] s_block,     // 0 below, 1 the tile, 2 above; a missing neighbour is zeros
    input  logic [    BEAT-1:0] s_data,
    output logic                m_valid,
    output logic [    BEAT-1:0] m_values,    // the tile's word
    output logic [LANES*24-1:0] m_factors
);
  localparam int SQUARE = 31, ENERGY = 33;

  logic [7:0] write_q;
  always_ff @(posedge clk) write_q <= loading ? write_q + 8'(load_valid) : '0;

  // valid_q[n]: stage n holds a pixel. Stages rest in between, which also spares the simulator.
  logic [5:0] valid_q;
  always_ff @(posedge clk) valid_q <= rst ? '0 : {valid_q[4:0], s_valid && s_last};
  assign m_valid = valid_q[5];

  logic [31:0] below_q, above_q;
  logic [BEAT-1:0] tile_q;
  logic [BEAT+63:0] channels;
  assign channels = {above_q, tile_q, below_q};

  always_ff @(posedge clk)
    if (s_valid) begin
      if (s_first || s_block == 2'd0) below_q <= s_block == 2'd0 ? s_data[BEAT-1-:32] : '0;
      if (s_block == 2'd1) tile_q <= s_data;
      above_q <= s_block == 2'd2 ? s_data[31:0] : '0;
    end

  logic [(LANES+4)*SQUARE-1:0] squares_q;
  always_ff @(posedge clk)
    if (valid_q[0])
      for (int i = 0; i < LANES + 4; i++)
        squares_q[i*SQUARE+:SQUARE] <= $signed(channels[i*16+:16]) * $signed(channels[i*16+:16]);

  // {segment, 256ths into it}: a float with three bits of mantissa, and the next eight.
  function automatic logic [15:0] locate(input logic [ENERGY-1:0] energy);
    logic [4:0] octave;
    octave = '0;
    for (int b = 4; b < ENERGY; b++) if (energy[b]) octave = 5'(b - 3);
    locate = {octave, 11'd0} + 16'({energy, 8'd0} >> octave);
  endfunction

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    logic [ENERGY-1:0] near, far, energy_q;
    logic [7:0] segment_q, fraction_q, later_fraction_q;
    logic [23:0] base_q, drop_q;
    logic [47:0] segments[cnn_pkg::LRN_SEGMENTS];  // a copy, since no RAM has a read port for every lane

    assign near = ENERGY'(squares_q[(i+1)*SQUARE+:SQUARE]) + ENERGY'(squares_q[(i+3)*SQUARE+:SQUARE]);
    assign far  = ENERGY'(squares_q[i*SQUARE+:SQUARE]) + ENERGY'(squares_q[(i+4)*SQUARE+:SQUARE]);

    always_ff @(posedge clk) begin
      if (load_valid) segments[write_q] <= load_data;
      if (valid_q[1])
        energy_q <= ENERGY'(squares_q[(i+2)*SQUARE+:SQUARE]) + (reach != '0 ? near : '0) + (reach[1] ? far : '0);
      if (valid_q[2]) {segment_q, fraction_q} <= locate(energy_q);
      if (valid_q[3]) {drop_q, base_q, later_fraction_q} <= {segments[segment_q], fraction_q};
      if (valid_q[4]) m_factors[i*24+:24] <= base_q - 24'(32'(drop_q) * 32'(later_fraction_q) >> 8);
    end
  end

  delay_line #(.WIDTH(BEAT), .DEPTH(5)) u_values (.clk, .rst(1'b0), .d(tile_q), .q(m_values));
endmodule
