// What Softmax and LayerNorm know of each row, which is the channels of one pixel. A pass that reduces stores either
// each row's centre or its value and exponent, from row 0 on, and later passes read them after RAM_STAGES.
//
//   MAX, MEAN: the centre.
//   LOG:       minus the total's logarithm, from the table and the logarithm of four.
//   ROOT:      the table at the total's mantissa, which is a reciprocal root.
module row_unit #(
    parameter  int LANES   = 2,
    localparam int LINE    = cnn_pkg::LINE_BITS,
    localparam int ADDRESS = $clog2(cnn_pkg::ROWS)
) (
    input  logic                clk,
    input  logic                rst,
    input  logic                put,           // a segment of a table
    input  logic [         9:0] put_place,
    input  logic [    LINE-1:0] put_line,
    input  logic                start,         // of a pass; the next four hold from then
    input  logic [         1:0] reduction,
    input  logic                slot,
    input  logic [        31:0] row_start,
    input  logic [        15:0] row_constant,
    input  logic                s_valid,
    input  logic                s_last,
    input  logic [LANES*32-1:0] s_values,
    input  logic                read,
    input  logic [ ADDRESS-1:0] row,
    output logic [        15:0] centre,
    output logic [        15:0] value,
    output logic [         4:0] exponent
);
  localparam int UNIT_EXPONENT = 7;  // of a Softmax's total when one value has all the weight

  logic [48:0] total;
  logic largest, total_valid;
  assign largest = reduction == cnn_pkg::REDUCTION_MAX;
  row_reducer #(.LANES(LANES)) u_reducer (.m_valid(total_valid), .m_total(total), .*);

  logic [15:0] mean;
  logic mean_valid;
  divider #(.BITS(cnn_pkg::DIVIDER_STAGES)) u_divider (
      .clk, .rst, .divisor(row_constant), .s_valid(total_valid && reduction == cnn_pkg::REDUCTION_MEAN),
      .s_dividend(total[31:0]), .m_valid(mean_valid), .m_quotient(mean)
  );

  logic [14:0] mantissa;
  logic [4:0] new_exponent, late_exponent, exponent_q;
  logic split_valid;
  total_splitter u_splitter (
      .clk, .rst, .s_valid(total_valid && !largest && reduction != cnn_pkg::REDUCTION_MEAN), .s_total(total),
      .m_valid(split_valid), .m_mantissa(mantissa), .m_exponent(new_exponent)
  );

  logic [15:0] looked_up, unused_zeros;
  logic looked_up_valid, unused_saturated;
  activation #(.LANES(1)) u_table (
      .kind(cnn_pkg::ACTIVATION_TABLE), .reduces(1'b0), .s_valid(split_valid), .s_z(17'(mantissa)),
      .channel_lines(LINE'(0)), .m_valid(looked_up_valid), .m_y({unused_zeros, looked_up}),
      .m_saturated(unused_saturated), .*
  );
  delay_line #(.WIDTH(5), .DEPTH(cnn_pkg::ACTIVATION_STAGES - 2)) u_exponent (
      .clk, .rst(1'b0), .d(new_exponent), .q(late_exponent)
  );

  logic [ADDRESS-1:0] stored_q;
  logic [15:0] octaves_q, offset_q, result_q;
  logic [4:0] exponent_1, exponent_2;
  logic store_centre_q, store_value_q;

  always_ff @(posedge clk) begin
    {exponent_q, exponent_2, exponent_1} <= {exponent_2, exponent_1, late_exponent};
    offset_q  <= octaves_q * row_constant;
    octaves_q <= 16'(UNIT_EXPONENT) - 16'(late_exponent);
    case (reduction)
      cnn_pkg::REDUCTION_MAX: result_q <= total[15:0];
      cnn_pkg::REDUCTION_MEAN: result_q <= mean;
      cnn_pkg::REDUCTION_LOG: result_q <= offset_q - looked_up;
      default: result_q <= looked_up;
    endcase
    store_centre_q <= (total_valid && largest) || mean_valid;
    store_value_q  <= looked_up_valid;
    stored_q       <= start ? '0 : stored_q + ADDRESS'(store_centre_q || store_value_q);
  end

  buffer_ram #(.WIDTH(16), .DEPTH(cnn_pkg::ROWS)) u_centres (
      .write(store_centre_q), .write_address(stored_q), .write_data(result_q), .read_address(row), .read_data(centre), .*
  );
  buffer_ram #(.WIDTH(21), .DEPTH(cnn_pkg::ROWS)) u_values (
      .write(store_value_q), .write_address(stored_q), .write_data({exponent_q, result_q}),
      .read_address(row), .read_data({exponent, value}), .*
  );
endmodule
