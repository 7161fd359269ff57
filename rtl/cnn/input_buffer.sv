// Holds the input of the passes, and gives the array each step's data after INPUT_STAGES. Its TAPS banks give that
// many neighbouring beats at once, for a depthwise window.
module input_buffer #(
    parameter  int VEC_SIZE = 4,
    parameter  int CU_NUM   = 8,
    parameter  int DEPTH    = 16,  // beats, a power of two from 2 * TAPS
    localparam int TAPS     = cnn_pkg::taps(VEC_SIZE),
    localparam int BEAT     = CU_NUM * 16,
    localparam int ADDRESS  = $clog2(DEPTH)
) (
    input  logic                   clk,
    input  logic                   write,
    input  logic [    ADDRESS-1:0] write_address,
    input  logic [       BEAT-1:0] write_data,
    input  logic                   depthwise,      // these two hold for a pass
    input  logic                   largest,        // pad with the lowest value, and not with zero
    input  logic                   s_valid,
    input  logic [    ADDRESS-1:0] s_beat,
    input  logic [            5:0] s_part,
    input  logic [       TAPS-1:0] s_inside,
    output logic [VEC_SIZE*16-1:0] vector,         // zero if depthwise
    output logic [  TAPS*BEAT-1:0] beats           // only if depthwise
);
  localparam int BANK = $clog2(TAPS), ROW = ADDRESS - BANK;
  localparam logic [5:0] LAST_PART = 6'(CU_NUM / VEC_SIZE - 1);

  logic [1:0] s_bank, first_bank;
  logic [5:0] part;
  logic [7:0] unused;  // there may be only one part, or one bank
  logic [TAPS-1:0] in_bounds;
  assign s_bank = 2'(32'(s_beat) % TAPS);
  assign unused = {part, first_bank};
  delay_line #(.WIDTH(2 + TAPS), .DEPTH(1 + cnn_pkg::RAM_STAGES)) u_to_taps (
      .clk, .rst(1'b0), .d({s_bank, s_inside}), .q({first_bank, in_bounds})
  );
  delay_line #(.WIDTH(6), .DEPTH(cnn_pkg::INPUT_STAGES - 1)) u_to_vector (.clk, .rst(1'b0), .d(s_part), .q(part));

  logic [TAPS*BEAT-1:0] banks;

  for (genvar b = 0; b < TAPS; b++) begin : g_bank
    logic [ROW-1:0] row_q;
    logic read_q, written;
    assign written = write && 32'(write_address) % TAPS == b;
    always_ff @(posedge clk) begin
      row_q  <= ROW'((s_beat + ADDRESS'(TAPS - 1 - b)) >> BANK);
      read_q <= s_valid && (depthwise || s_bank == b);
    end
    buffer_ram #(.WIDTH(BEAT), .DEPTH(DEPTH / TAPS)) u_ram (
        .clk, .write(written), .write_address(write_address[BANK+:ROW]), .write_data,
        .read(read_q), .read_address(row_q), .read_data(banks[b*BEAT+:BEAT])
    );
  end

  for (genvar t = 0; t < TAPS; t++) begin : g_tap
    logic [BEAT-1:0] beat_q;
    always_ff @(posedge clk) begin
      if (depthwise) beats[t*BEAT+:BEAT] <= beat_q;
      if (depthwise || t == 0) beat_q <= in_bounds[t] ? banks[(32'(first_bank)+t)%TAPS*BEAT+:BEAT] : {CU_NUM{largest, 15'd0}};
    end
  end

  always_ff @(posedge clk) vector <= depthwise ? '0 : g_tap[0].beat_q[32'(part&LAST_PART)*VEC_SIZE*16+:VEC_SIZE*16];
endmodule
