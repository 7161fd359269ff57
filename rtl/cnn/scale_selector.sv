// Chooses each lane's factor, shift and addend from its channel's constants, the operand and the row. Latency 2.
module scale_selector #(
    parameter int LANES = 2,
    parameter int PARTS = 2
) (
    input  logic                      clk,
    input  logic [               1:0] factor,        // these two hold for a pass
    input  logic [               1:0] addend,
    input  logic                      s_valid,
    input  logic [               5:0] s_part,
    input  logic [      LANES*24-1:0] s_scalings,    // each a scale and a shift
    input  logic [PARTS*LANES*16-1:0] s_operands,
    input  logic [              15:0] s_row_value,
    input  logic [               4:0] s_row_exponent,
    output logic [      LANES*18-1:0] m_factors,
    output logic [       LANES*6-1:0] m_shifts,
    output logic [      LANES*16-1:0] m_addends
);
  localparam logic [5:0] LAST_PART = 6'(PARTS - 1);

  logic [LANES*24-1:0] scalings_q;
  logic [LANES*16-1:0] operands_q;
  logic [15:0] row_value_q;
  logic [4:0] row_exponent_q;
  logic [5:0] unused;  // a beat may have only one part
  logic valid_q;
  assign unused = s_part;

  always_ff @(posedge clk) begin
    if (valid_q)
      for (int i = 0; i < LANES; i++) begin
        case (factor)
          cnn_pkg::FACTOR_CHANNEL: {m_factors[i*18+:18], m_shifts[i*6+:6]} <= scalings_q[i*24+:24];
          cnn_pkg::FACTOR_OPERAND:
          {m_factors[i*18+:18], m_shifts[i*6+:6]} <= {18'($signed(operands_q[i*16+:16])), scalings_q[i*24+:6]};
          cnn_pkg::FACTOR_ROW:
          {m_factors[i*18+:18], m_shifts[i*6+:6]} <= {row_value_q[15], row_value_q, 2'b00, row_exponent_q};
          default: {m_factors[i*18+:18], m_shifts[i*6+:6]} <= {18'd1, 6'd0};
        endcase
        case (addend)
          cnn_pkg::ADDEND_OPERAND: m_addends[i*16+:16] <= operands_q[i*16+:16];
          cnn_pkg::ADDEND_ROW: m_addends[i*16+:16] <= row_value_q;
          default: m_addends[i*16+:16] <= '0;
        endcase
      end

    valid_q <= s_valid;
    if (s_valid) begin
      {scalings_q, row_value_q, row_exponent_q} <= {s_scalings, s_row_value, s_row_exponent};
      operands_q <= s_operands[32'(s_part&LAST_PART)*LANES*16+:LANES*16];
    end
  end
endmodule
