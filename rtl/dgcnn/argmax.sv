// The index of the largest of COUNT int16 values, the lowest on a tie. A new set each cycle.
// A tournament with a register after every second round: latency ceil(log2(COUNT) / 2).
module argmax #(
    parameter int COUNT     = 5,  // values
    parameter int TAG_WIDTH = 1   // bits that travel with a set
) (
    input  logic                 clk,
    input  logic                 rst,
    input  logic                 s_valid,
    input  logic [TAG_WIDTH-1:0] s_tag,
    input  logic [ COUNT*16-1:0] s_values,
    output logic                 m_valid,
    output logic [TAG_WIDTH-1:0] m_tag,
    output logic [         15:0] m_index
);
  localparam int ROUNDS = $clog2(COUNT);
  localparam int STAGES = (ROUNDS + 1) / 2;
  localparam int INDEX = dgcnn_pkg::index_width(COUNT);
  localparam int ENTRY = INDEX + 16;  // {index, value}

  function automatic logic [ENTRY-1:0] winner(input logic [ENTRY-1:0] low, input logic [ENTRY-1:0] high);
    winner = $signed(high[15:0]) > $signed(low[15:0]) ? high : low;
  endfunction

  for (genvar r = 0; r <= ROUNDS; r++) begin : g_round
    localparam int LEFT = ((COUNT - 1) >> r) + 1;
    logic [LEFT*ENTRY-1:0] entries_d, entries;

    for (genvar i = 0; i < LEFT; i++) begin : g_entry
      if (r == 0) begin : g_seed
        assign entries_d[i*ENTRY+:ENTRY] = {INDEX'(i), s_values[i*16+:16]};
      end else if ((2 * i + 1) << (r - 1) < COUNT) begin : g_match
        assign entries_d[i*ENTRY+:ENTRY] = winner(
            g_round[r-1].entries[2*i*ENTRY+:ENTRY], g_round[r-1].entries[(2*i+1)*ENTRY+:ENTRY]
        );
      end else begin : g_bye
        assign entries_d[i*ENTRY+:ENTRY] = g_round[r-1].entries[2*i*ENTRY+:ENTRY];
      end
    end

    delay_line #(.WIDTH(LEFT * ENTRY), .DEPTH((r > 0 && (ROUNDS - r) % 2 == 0) ? 1 : 0)) u_stage (
        .clk, .rst(1'b0), .d(entries_d), .q(entries)
    );
  end

  logic [15:0] unused_largest;
  assign unused_largest = g_round[ROUNDS].entries[15:0];
  assign m_index = 16'(g_round[ROUNDS].entries[16+:INDEX]);

  delay_line #(.WIDTH(1), .DEPTH(STAGES)) u_valid (.clk, .rst, .d(s_valid), .q(m_valid));
  delay_line #(.WIDTH(TAG_WIDTH), .DEPTH(STAGES)) u_tag (.clk, .rst(1'b0), .d(s_tag), .q(m_tag));
endmodule
