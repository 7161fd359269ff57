// Walks a pass's windows, a step a cycle, and gives each step's addresses SCAN_STAGES later. A window ends only when
// its result has a place, and the finisher has had the time to take the one before.
module scanner #(
    parameter int CU_NUM = 8,
    parameter int PARTS  = 2,  // vectors in a beat
    parameter int TAPS   = 2
) (
    input  logic                            clk,
    input  logic                            rst,
    input  logic [ cnn_pkg::SETUP_BITS-1:0] setup,       // these two hold from the cycle before the start
    input  logic [   cnn_pkg::RUN_BITS-1:0] run,
    input  logic                            start,
    output logic                            scanning,
    input  logic                            may_finish,  // a result would have a place ...
    output logic                            finishing,   // ... and one is now on its way
    output logic                            m_valid,
    output logic                            m_first,     // of its window
    output logic                            m_last,
    output logic [                    15:0] m_beat,
    output logic [                     5:0] m_part,
    output logic [                TAPS-1:0] m_inside,    // that column and the next ones are not padding
    output logic [                    15:0] m_entry,
    output logic [cnn_pkg::WINDOW_BITS-1:0] m_window
);
  localparam int VECTOR = 0, KERNEL_COLUMN = 1, KERNEL_ROW = 2, COLUMN = 3, ROW = 4, IMAGE = 5, TILE = 6;
  localparam logic [5:0] LAST_PART = 6'(PARTS - 1);

  cnn_pkg::setup_t what;
  cnn_pkg::run_t where;
  logic [cnn_pkg::SETUP_BITS-1:0] unused;
  assign {what, where} = {setup, run};
  assign unused = what;

  logic [7*15-1:0] counts;
  logic [7*16-1:0] counts_q;
  assign counts = where.counts;
  for (genvar i = 0; i < 7; i++) begin : g_count
    always_ff @(posedge clk) if (!scanning) counts_q[i*16+:16] <= 16'(counts[i*15+:15]) + 16'(i == COLUMN && what.calibrated);
  end

  logic [6:0] ends;
  logic [5:0] part_q, rest_q;
  logic step, window_step, resting_q, first_q, calibration_q;
  assign step = scanning && (!ends[KERNEL_ROW] || (may_finish && !resting_q));
  assign window_step = step && ends[KERNEL_ROW];
  assign finishing = window_step && !calibration_q && !what.reduces;

  loop_nest #(.LOOPS(7), .WIDTH(16)) u_loops (.counts(counts_q), .*);

  always_ff @(posedge clk) begin
    if (start || step) begin
      part_q  <= (start || ends[VECTOR] ? where.first_part : part_q + 1'b1) & LAST_PART;
      first_q <= start || ends[KERNEL_ROW];
    end
    if (start || window_step) calibration_q <= what.calibrated && (start || ends[COLUMN]);

    if (rst) begin
      {scanning, resting_q, rest_q} <= '0;
    end else begin
      scanning  <= start || (scanning && !(step && ends[TILE]));
      rest_q    <= window_step ? LAST_PART : rest_q - 6'(resting_q);
      resting_q <= window_step ? PARTS > 1 : rest_q > 6'd1;
    end
  end

  logic [15:0] beat, y, x, entry, operand;
  logic [16:0] live;
  logic [5:0] slot;
  strider #(.LOOPS(7), .WIDTH(16)) u_beat (
      .first(where.input_start), .jumps(where.input_jumps), .value(beat),
      .carries({ends[IMAGE:VECTOR], step && (ends[VECTOR] || part_q == LAST_PART)}), .*
  );
  strider #(.LOOPS(4), .WIDTH(16)) u_y (
      .first(where.y_start), .jumps(where.y_jumps), .value(y),
      .carries({ends[ROW:KERNEL_ROW], step && ends[KERNEL_COLUMN]}), .*
  );
  strider #(.LOOPS(4), .WIDTH(16)) u_x (
      .first(where.x_start), .jumps(where.x_jumps), .value(x),
      .carries({ends[COLUMN:KERNEL_COLUMN], step && ends[VECTOR]}), .*
  );
  strider #(.LOOPS(3), .WIDTH(16)) u_entry (
      .first(what.weight_start), .jumps(what.weight_jumps), .value(entry),
      .carries({ends[IMAGE], ends[KERNEL_ROW], step}), .*
  );
  strider #(.LOOPS(4), .WIDTH(16)) u_operand (
      .first(what.operand_start), .jumps(what.operand_jumps), .value(operand),
      .carries({ends[IMAGE:COLUMN], window_step}), .*
  );
  strider #(.LOOPS(4), .WIDTH(17)) u_live (
      .first(what.live_start), .jumps(what.live_jumps), .value(live), .carries({ends[IMAGE:COLUMN], window_step}), .*
  );
  strider #(.LOOPS(1), .WIDTH(6)) u_slot (
      .first(what.channel_start), .jumps(6'd1), .value(slot), .carries(step && ends[IMAGE]), .*
  );

  // The striders' values come a cycle after their step.
  logic [5:0] part;
  logic stepped, first, last, calibration, row_end;
  delay_line #(.WIDTH(11)) u_step (
      .clk, .rst, .d({step, part_q, first_q, ends[KERNEL_ROW], calibration_q, ends[COLUMN]}),
      .q({stepped, part, first, last, calibration, row_end})
  );

  always_ff @(posedge clk) begin
    m_valid <= stepped && !rst;
    {m_first, m_last, m_beat, m_part, m_entry} <= {first, last, beat, part, entry};
    for (int t = 0; t < TAPS; t++) m_inside[t] <= y < where.height && x + 16'(t) < where.width;
    m_window <= {slot, operand, live[16] ? 8'd0 : live >= 17'(CU_NUM) ? 8'(CU_NUM) : live[7:0], calibration, row_end};
  end
endmodule
