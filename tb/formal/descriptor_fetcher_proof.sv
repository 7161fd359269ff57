// The fetches cover the program in order, and no more descriptors are ever under way than one queue holds.
module descriptor_fetcher_proof #(
    parameter int BITS  = 4,
    parameter int DEPTH = 4,
    parameter int WORDS = 2
) (
    input logic clk, rst, launch, fetch_ready,
    input logic [BITS-1:0] descriptors,
    input logic [1:0] retired
);
  logic exhausted, fetch_valid;
  logic [BITS-1:0] fetch_word, fetch_count;
  descriptor_fetcher #(.BITS(BITS), .DEPTH(DEPTH), .WORDS(WORDS)) dut (.*);
  stream_rules #(.WIDTH(2 * BITS)) u_out (
      .valid(fetch_valid), .ready(fetch_ready), .payload({fetch_word, fetch_count}), .fresh(), .*
  );

  logic launched_q;
  logic [BITS-1:0] total_q;
  logic [BITS:0] asked, asked_q, open_q, leaving;
  assign asked = fetch_valid && fetch_ready ? fetch_count : '0;
  assign leaving = (BITS + 1)'(retired[0]) + (BITS + 1)'(retired[1]);
  always_ff @(posedge clk) begin
    if (launch) total_q <= descriptors;
    launched_q <= !rst && (launched_q || launch);
    asked_q    <= rst ? '0 : asked_q + asked;
    open_q     <= rst ? '0 : open_q + asked - leaving;
  end

  always_comb
    if (!rst) begin
      if (launch) assume (!launched_q && descriptors != 0);
      assume (leaving <= open_q);

      no_overflow: assert (open_q <= DEPTH && (!fetch_valid || open_q + fetch_count <= DEPTH));
      if (fetch_valid) in_order: assert (launched_q && fetch_word == asked_q && fetch_count >= 1 && fetch_count <= WORDS);
      if (fetch_valid) only_the_program: assert (asked_q + fetch_count <= total_q);
      if (exhausted) all_retired: assert (launched_q && asked_q == total_q && open_q == 0);

      inv_open: assert (dut.launched_q == launched_q && dut.open_q == open_q);
      if (launched_q) inv_left: assert (asked_q <= total_q && dut.left_q == total_q - asked_q && fetch_word == asked_q);
      else inv_idle: assert (asked_q == 0 && open_q == 0);

      fills: cover (open_q == DEPTH);
      ends_with_a_short_fetch: cover (exhausted && total_q == WORDS + 1);
    end
endmodule
