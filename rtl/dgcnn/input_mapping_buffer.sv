// Lines up x[i-d], x[i] and x[i+d] for every lane, with zeros outside the token.
// A beat leaves as soon as its right-hand neighbours have come, or its token has ended.
// Latency ceil(DILATION / LANES) + MAPPING_STAGES. It stores that many beats and DILATION values.
module input_mapping_buffer #(
    parameter  int LANES    = 4,  // values in a beat
    parameter  int DILATION = 1,  // distance between taps, 1 to 16
    localparam int BEAT     = LANES * 16,
    localparam int FLAGS    = dgcnn_pkg::FLAGS
) (
    input  logic             clk,
    input  logic             rst,
    input  logic             s_valid,
    input  logic             s_last,    // the token's last beat
    input  logic [FLAGS-1:0] s_flags,
    input  logic [ BEAT-1:0] s_data,
    output logic             m_valid,
    output logic             m_last,
    output logic [FLAGS-1:0] m_flags,
    output logic [ BEAT-1:0] m_left,    // x[i-d]
    output logic [ BEAT-1:0] m_centre,  // x[i]
    output logic [ BEAT-1:0] m_right    // x[i+d]
);
  localparam int REACH = dgcnn_pkg::reach(DILATION, LANES);
  localparam int SPAN = DILATION * 16;

  if (DILATION < 1 || DILATION > 16) begin : g_bad_dilation
    $error("input_mapping_buffer: DILATION must be 1 to 16");
  end

  // Beats move from slot REACH, the input port, down to slot 0, the centre.
  logic [REACH-1:0] valid_q, last_q;
  logic [REACH*FLAGS-1:0] flags_q;
  logic [REACH*BEAT-1:0] data_q;
  logic [REACH:0] valid, last;
  logic [(REACH+1)*FLAGS-1:0] flags;
  logic [(REACH+1)*BEAT-1:0] data;

  assign valid = {s_valid, valid_q};
  assign last  = {s_last, last_q};
  assign flags = {s_flags, flags_q};
  assign data  = {s_data, data_q};

  // An unfinished token moves only with the input, so its beats stay adjacent. A finished one
  // moves every cycle, so it never waits for the next token.
  logic [REACH:0] moves;
  always_comb begin
    moves[REACH] = s_valid;
    for (int i = REACH - 1; i >= 0; i--) moves[i] = moves[i+1] || (valid_q[i] && last_q[i]);
  end

  always_ff @(posedge clk)
    for (int i = 0; i < REACH; i++) begin
      if (moves[i+1]) begin
        last_q[i] <= last[i+1];
        flags_q[i*FLAGS+:FLAGS] <= flags[(i+1)*FLAGS+:FLAGS];
        data_q[i*BEAT+:BEAT] <= data[(i+1)*BEAT+:BEAT];
      end
      if (rst) valid_q[i] <= 1'b0;
      else if (moves[i]) valid_q[i] <= moves[i+1] && valid[i+1];
    end

  // The centre beat and what follows it in the same token.
  logic [(REACH+1)*BEAT-1:0] ahead;
  logic ended;
  always_comb begin
    ended = 1'b0;
    for (int i = 0; i <= REACH; i++) begin
      ahead[i*BEAT+:BEAT] = ended ? '0 : data[i*BEAT+:BEAT];
      ended = ended || last[i];
    end
  end

  logic [BEAT-1:0] right;
  assign right = BEAT'(ahead >> SPAN);

  // The centre beat and the DILATION values before it.
  (* keep *) logic [SPAN-1:0] history_q;  // in a DSP, its reset would also clear the pre-adder's register
  logic [BEAT+SPAN-1:0] behind;
  logic emit;

  assign behind = {data_q[BEAT-1:0], history_q};
  assign emit   = valid[0] && moves[0];

  always_ff @(posedge clk)
    if (rst || (emit && last[0])) history_q <= '0;
    else if (emit) history_q <= behind[BEAT+:SPAN];

  delay_line #(.WIDTH(1), .DEPTH(dgcnn_pkg::MAPPING_STAGES)) u_valid (
      .clk, .rst, .d(emit), .q(m_valid)
  );
  delay_line #(.WIDTH(1 + FLAGS + 3 * BEAT), .DEPTH(dgcnn_pkg::MAPPING_STAGES)) u_window (
      .clk,
      .rst(1'b0),
      .d  ({last[0], flags[FLAGS-1:0], behind[BEAT-1:0], data[BEAT-1:0], right}),
      .q  ({m_last, m_flags, m_left, m_centre, m_right})
  );
endmodule
