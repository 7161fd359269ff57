// The array: CU_NUM dot units, each with its row of weights, and one more with no weights, which gives the sum of
// xa * xb that all the others have too much. A window's sums come RAM_STAGES + dot_stages after its last step.
module convolver #(
    parameter  int VEC_SIZE = 4,
    parameter  int CU_NUM   = 8,
    parameter  int DEPTH    = 8,  // entries of weights
    localparam int TAPS     = cnn_pkg::taps(VEC_SIZE),
    localparam int SUM      = cnn_pkg::SUM,
    localparam int ADDRESS  = $clog2(DEPTH)
) (
    input  logic                      clk,
    input  logic                      rst,
    input  logic [        CU_NUM-1:0] rows,        // from weight_router
    input  logic [      VEC_SIZE-1:0] columns,
    input  logic [       ADDRESS-1:0] entry,
    input  logic                      transposed,
    input  logic [             511:0] by_column,
    input  logic [      CU_NUM*8-1:0] by_row,
    input  logic                      depthwise,   // these two hold for a pass
    input  logic                      largest,
    input  logic                      s_valid,     // a step
    input  logic                      s_first,
    input  logic                      s_last,
    input  logic [       ADDRESS-1:0] s_entry,
    input  logic [   VEC_SIZE*16-1:0] vector,      // its data, RAM_STAGES later
    input  logic [TAPS*CU_NUM*16-1:0] beats,
    output logic                      m_valid,
    output logic [    CU_NUM*SUM-1:0] m_sums,
    output logic [           SUM-1:0] m_excess
);
  logic [ADDRESS-1:0] write_entry;
  logic [511:0] unused;  // a small array fills only the start of a word
  logic accumulate, first, last;
  assign unused = by_column;

  delay_line #(.WIDTH(3), .DEPTH(cnn_pkg::RAM_STAGES + cnn_pkg::dot_stages(VEC_SIZE) - 1)) u_to_sums (
      .clk, .rst, .d({s_valid, s_first, s_last}), .q({accumulate, first, last})
  );

  always_ff @(posedge clk) begin
    write_entry <= entry;
    m_valid     <= accumulate && last && !rst;
  end

  for (genvar c = 0; c < CU_NUM; c++) begin : g_channel
    logic [VEC_SIZE*8-1:0] weights;
    logic [TAPS*16-1:0] own;
    for (genvar t = 0; t < TAPS; t++) begin : g_tap
      assign own[t*16+:16] = beats[(t*CU_NUM+c)*16+:16];
    end
    weight_row #(.VEC_SIZE(VEC_SIZE), .DEPTH(DEPTH)) u_weights (
        .write(rows[c]), .one(by_row[c*8+:8]), .all(by_column[c*VEC_SIZE%64*8+:VEC_SIZE*8]), .read_entry(s_entry), .*
    );
    dot_unit #(.VEC_SIZE(VEC_SIZE)) u_dot (.sum(m_sums[c*SUM+:SUM]), .*);
  end

  dot_unit #(.VEC_SIZE(VEC_SIZE)) u_excess (
      .depthwise(1'b0), .largest(1'b0), .own((TAPS * 16)'(0)), .weights((VEC_SIZE * 8)'(0)), .sum(m_excess), .*
  );
endmodule
