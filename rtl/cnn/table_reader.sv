// Gives the line of an int16's segment in a table, and the distance along it, after TABLE_STAGES. Each sign has 256
// segments: 32 of 8 values next to zero, and then 32 in each octave. Each lane has its own copy of the tables.
module table_reader #(
    parameter  int LANES = 2,
    localparam int LINE  = cnn_pkg::LINE_BITS,
    localparam int FRAC  = cnn_pkg::SLOPE_FRAC
) (
    input  logic                  clk,
    input  logic                  put,
    input  logic [           9:0] put_place,    // the slot and the segment
    input  logic [      LINE-1:0] put_line,
    input  logic                  slot,         // holds for a pass
    input  logic                  s_valid,
    input  logic [  LANES*16-1:0] s_z,
    output logic [LANES*LINE-1:0] m_lines,
    output logic [LANES*FRAC-1:0] m_distances
);
  function automatic logic [2:0] octave(input logic [15:8] z);
    octave = '0;
    for (int i = 8; i < 15; i++) if (z[i] != z[15]) octave = 3'(i - 7);
  endfunction

  logic [3:1] valid_q;
  always_ff @(posedge clk) valid_q <= {valid_q[2:1], s_valid};

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    // A name ends in the stage that sets it.
    logic [15:0] z_1;
    logic [2:0] octave_1;
    logic [8:0] segment_2;
    logic [FRAC-1:0] distance_2, distance_3;

    always_ff @(posedge clk) begin
      if (valid_q[3]) m_distances[i*FRAC+:FRAC] <= distance_3;
      if (valid_q[2]) distance_3 <= distance_2;
      if (valid_q[1])
        {segment_2, distance_2} <= {z_1[15], octave_1, 17'({z_1, 10'd0} >> (octave_1 == '0 ? 3'd1 : octave_1))};
      if (s_valid) {z_1, octave_1} <= {s_z[i*16+:16], octave(s_z[i*16+8+:8])};
    end

    buffer_ram #(.WIDTH(LINE), .DEPTH(cnn_pkg::TABLE_SLOTS * cnn_pkg::SEGMENTS)) u_ram (
        .clk, .write(put), .write_address(put_place), .write_data(put_line),
        .read(valid_q[2]), .read_address({slot, segment_2}), .read_data(m_lines[i*LINE+:LINE])
    );
  end
endmodule
