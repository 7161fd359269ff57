// Takes each rescaled value along a line, in ACTIVATION_STAGES: its segment's in a table, its channel's own, or one
// that leaves it as it is. A reduction gets the value, or its square, unrounded.
module activation #(
    parameter  int LANES = 2,
    localparam int LINE  = cnn_pkg::LINE_BITS
) (
    input  logic                  clk,
    input  logic                  rst,
    input  logic                  put,            // a segment of a table
    input  logic [           9:0] put_place,
    input  logic [      LINE-1:0] put_line,
    input  logic [           2:0] kind,           // these three hold for a pass
    input  logic                  slot,
    input  logic                  reduces,
    input  logic                  s_valid,
    input  logic [  LANES*17-1:0] s_z,
    input  logic [LANES*LINE-1:0] channel_lines,  // TABLE_STAGES later
    output logic                  m_valid,
    output logic [  LANES*32-1:0] m_y,
    output logic [     LANES-1:0] m_saturated
);
  localparam int FRAC = cnn_pkg::SLOPE_FRAC, STAGES = cnn_pkg::TABLE_STAGES;

  logic [STAGES+1:1] valid_q;
  logic [LANES*16-1:0] int16s;
  logic [LANES*LINE-1:0] table_lines, lines_q;
  logic [LANES*FRAC-1:0] table_distances;
  logic [LANES*17-1:0] distances_q;
  logic tabled, bare;
  assign tabled = kind == cnn_pkg::ACTIVATION_TABLE;
  assign bare = reduces && !tabled;

  always_ff @(posedge clk) valid_q <= rst ? '0 : {valid_q[STAGES:1], s_valid};

  table_reader #(.LANES(LANES)) u_tables (
      .s_valid(s_valid && tabled), .s_z(int16s), .m_lines(table_lines), .m_distances(table_distances), .*
  );

  for (genvar stage = 1; stage <= STAGES; stage++) begin : g_wait
    logic [LANES*17-1:0] z_q;
    if (stage == 1) begin : g_first
      always_ff @(posedge clk) if (s_valid) z_q <= s_z;
    end else begin : g_later
      always_ff @(posedge clk) if (valid_q[stage-1]) z_q <= g_wait[stage-1].z_q;
    end
  end

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    logic signed [16:0] z;
    assign int16s[i*16+:16] = s_z[i*17+:16];
    assign z = g_wait[STAGES].z_q[i*17+:17];

    always_ff @(posedge clk) begin
      if (valid_q[STAGES]) begin
        distances_q[i*17+:17] <= tabled ? 17'(table_distances[i*FRAC+:FRAC]) : z;
        if (tabled) lines_q[i*LINE+:LINE] <= table_lines[i*LINE+:LINE];
        else if (kind == cnn_pkg::ACTIVATION_LINES || (kind == cnn_pkg::ACTIVATION_LEAKY && z < 0))
          lines_q[i*LINE+:LINE] <= channel_lines[i*LINE+:LINE];
        else if (kind == cnn_pkg::ACTIVATION_SQUARE) lines_q[i*LINE+:LINE] <= {18'(z), 16'd0};
        else lines_q[i*LINE+:LINE] <= {bare ? 18'd1 : 18'd1 << FRAC, 16'd0};
      end
    end
  end

  line_evaluator #(.LANES(LANES)) u_lines (.s_valid(valid_q[STAGES+1]), .s_lines(lines_q), .s_distances(distances_q), .*);
endmodule
