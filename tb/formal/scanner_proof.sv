// Each window that gives a result has a place for it, and no window ends before the finisher can take it.
// This holds for any descriptors.
module scanner_proof #(
    parameter int PARTS = 2
) (
    input logic clk, rst, start, may_finish,
    input logic [cnn_pkg::SETUP_BITS-1:0] setup,
    input logic [cnn_pkg::RUN_BITS-1:0] run
);
  localparam int STAGES = cnn_pkg::SCAN_STAGES;

  cnn_pkg::setup_t what;
  cnn_pkg::window_t m_window;
  logic scanning, finishing, m_valid, m_first, m_last, m_inside;
  logic [15:0] m_beat, m_entry;
  logic [5:0] m_part;
  scanner #(.CU_NUM(2 * PARTS), .PARTS(PARTS), .TAPS(1)) dut (.*);
  assign what = setup;

  logic [STAGES-1:0] promised_q, reducing_q;
  logic [6:0] since_q, rested_q;  // cycles since a window left, and since one was stepped, up to PARTS
  logic ends, in_window_q;
  assign ends = m_valid && m_last;
  always_ff @(posedge clk) begin
    promised_q  <= rst ? '0 : {promised_q[STAGES-2:0], finishing};
    reducing_q  <= {reducing_q[STAGES-2:0], what.reduces};
    since_q     <= rst ? 7'(PARTS) : ends ? 7'd1 : since_q + (since_q < PARTS);
    rested_q    <= rst ? 7'(PARTS) : dut.window_step ? 7'd1 : rested_q + (rested_q < PARTS);
    in_window_q <= !rst && (m_valid ? !m_last : in_window_q);
  end

  always_comb
    if (!rst) begin
      if (start) assume (!scanning);

      if (finishing) has_a_place: assert (may_finish);
      every_result_is_promised: assert (promised_q[STAGES-1] == (ends && !m_window.calibration && !reducing_q[STAGES-1]));
      if (ends) not_too_soon: assert (since_q >= PARTS);
      if (m_valid) framed: assert (m_first == !in_window_q);
      if (m_valid) legal_part: assert (m_part < PARTS);

      inv_rest: assert (rested_q >= 1 && rested_q <= PARTS && dut.rest_q == PARTS - rested_q);
      inv_resting: assert (dut.resting_q == (rested_q < PARTS));
      inv_since: assert (since_q >= 1 && since_q <= PARTS);
      if (!ends && !(dut.stepped && dut.last)) inv_lag: assert (since_q + STAGES >= rested_q);
      if (scanning) inv_part: assert (dut.part_q < PARTS);
      inv_first: assert ((!scanning || dut.first_q) == (dut.stepped ? dut.last : m_valid ? m_last : !in_window_q));

      waits_for_a_place: cover (scanning && !may_finish && in_window_q && !m_valid);
      calibrates: cover (ends && m_window.calibration);
      two_windows: cover (ends && dut.window_step && since_q == PARTS && promised_q != 0);
    end
endmodule
