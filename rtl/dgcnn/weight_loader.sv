// Deals a weight image out: the classifier's matrix to its RAMs, then taps and biases to registers.
// The image is fc_weight, conv_weight, conv_bias and fc_bias, little-endian with no gaps, LANES bytes
// a beat. Spare bytes in the last beat are ignored. It takes a beat every cycle.
module weight_loader #(
    parameter  int LANES     = 4,  // bytes in a beat
    parameter  int BEATS     = 4,  // beats in a token, and so in a class's weights
    parameter  int LAYERS    = 3,  // PEs
    parameter  int CLASSES   = 3,  // logits
    localparam int ROW_WIDTH = dgcnn_pkg::index_width(BEATS)
) (
    input  logic                  clk,
    input  logic                  rst,          // the next beat starts an image; weights are kept
    input  logic                  s_valid,
    input  logic [   LANES*8-1:0] s_data,
    output logic                  last,         // the next beat ends the image
    output logic [   CLASSES-1:0] write_class,  // s_data goes to this class's RAM ...
    output logic [ ROW_WIDTH-1:0] write_row,    // ... at this row
    output logic [ LAYERS*24-1:0] taps,
    output logic [ LAYERS*16-1:0] conv_biases,
    output logic [CLASSES*16-1:0] class_biases
);
  localparam int SCALAR_BYTES = dgcnn_pkg::scalar_bytes(LAYERS, CLASSES);
  localparam int SCALAR_BEATS = (SCALAR_BYTES + LANES - 1) / LANES;
  localparam int INDEX_WIDTH = dgcnn_pkg::index_width(BEATS > SCALAR_BEATS ? BEATS : SCALAR_BEATS);

  // One-hot: a section for each class, then one for the scalars.
  logic [CLASSES:0] section_q;
  logic [INDEX_WIDTH-1:0] index_q;
  logic in_scalars, section_ends;

  assign in_scalars = section_q[CLASSES];
  assign last = in_scalars && index_q == INDEX_WIDTH'(SCALAR_BEATS - 1);
  assign section_ends = in_scalars ? last : index_q == INDEX_WIDTH'(BEATS - 1);
  assign write_class = s_valid ? section_q[CLASSES-1:0] : '0;
  assign write_row = index_q[ROW_WIDTH-1:0];

  always_ff @(posedge clk)
    if (rst) begin
      section_q <= (CLASSES + 1)'(1);
      index_q   <= '0;
    end else if (s_valid) begin
      if (section_ends) section_q <= {section_q[CLASSES-1:0], in_scalars};
      index_q <= section_ends ? '0 : index_q + 1'b1;
    end

  logic [SCALAR_BYTES*8-1:0] scalars_q;
  always_ff @(posedge clk)
    if (s_valid && in_scalars)
      for (int i = 0; i < SCALAR_BYTES; i++)
        if (index_q == INDEX_WIDTH'(i / LANES)) scalars_q[i*8+:8] <= s_data[i%LANES*8+:8];

  assign {class_biases, conv_biases, taps} = scalars_q;
endmodule
