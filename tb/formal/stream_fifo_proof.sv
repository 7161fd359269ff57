// The FIFO behaves as a plain queue, whatever its inputs do.
module stream_fifo_proof #(
    parameter int WIDTH = 4,
    parameter int DEPTH = 4
) (
    input logic clk, rst, s_valid, m_ready,
    input logic [WIDTH-1:0] s_data
);
  localparam int INDEX = $clog2(DEPTH);

  logic s_ready, m_valid;
  logic [WIDTH-1:0] m_data;
  logic [INDEX:0] level;
  stream_fifo #(.WIDTH(WIDTH), .DEPTH(DEPTH)) dut (.*);
  stream_rules #(.WIDTH(WIDTH)) u_out (.valid(m_valid), .ready(m_ready), .payload(m_data), .fresh(), .*);

  logic push, pop, waited_q, was_full_q;
  logic [INDEX+1:0] count_q;
  logic [DEPTH-1:0][WIDTH-1:0] queue_q;  // the oldest word lowest
  assign push = s_valid && s_ready;
  assign pop  = m_valid && m_ready;

  always_ff @(posedge clk) begin
    if (pop) queue_q <= queue_q >> WIDTH;
    for (int i = 0; i < DEPTH; i++) if (push && count_q - pop == i) queue_q[i] <= s_data;
    count_q    <= rst ? '0 : count_q + push - pop;
    waited_q   <= !rst && count_q > pop;
    was_full_q <= !rst && (was_full_q || count_q == DEPTH);
  end

  logic [DEPTH-1:0] stored;
  for (genvar i = 0; i < DEPTH; i++) begin : g_word
    logic [INDEX-1:0] place;
    assign place = dut.read_q + INDEX'(i) - m_valid;
    assign stored[i] = i >= count_q || (i == 0 && m_valid) || dut.ram[place] == queue_q[i];
  end

  always_comb
    if (!rst) begin
      counts: assert (level == count_q);
      no_overflow: assert (count_q <= DEPTH && s_ready == (count_q < DEPTH));
      if (m_valid) in_order: assert (count_q != 0 && m_data == queue_q[0]);
      if (waited_q) offers: assert (m_valid);

      inv_pointers: assert (dut.write_q == INDEX'(dut.read_q + level - m_valid));
      inv_unread: assert (dut.stored_q == (level != m_valid));
      inv_stored: assert (&stored);

      refuses: cover (s_valid && !s_ready);
      fills_and_drains: cover (was_full_q && count_q == 0);
    end
endmodule
