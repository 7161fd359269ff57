// Asks for the program's words, which start the arena, whenever both queues are sure to have room for them.
module descriptor_fetcher #(
    parameter int BITS  = 8,  // of a count of descriptors
    parameter int DEPTH = 8,  // of each queue
    parameter int WORDS = 2   // the most that it asks for at once
) (
    input  logic            clk,
    input  logic            rst,
    input  logic            launch,
    input  logic [BITS-1:0] descriptors,  // at least one
    input  logic [     1:0] retired,      // one has left that queue
    output logic            exhausted,    // all have, since the launch
    output logic            fetch_valid,
    input  logic            fetch_ready,
    output logic [BITS-1:0] fetch_word,
    output logic [BITS-1:0] fetch_count
);
  localparam int OPEN = $clog2(DEPTH) + 1;

  logic [BITS-1:0] left_q;
  logic [OPEN-1:0] open_q, count_q;
  logic launched_q, asked;
  assign asked = fetch_valid && fetch_ready;
  assign fetch_count = BITS'(count_q);

  always_ff @(posedge clk) begin
    if (!fetch_valid) count_q <= left_q < BITS'(WORDS) ? OPEN'(left_q) : OPEN'(WORDS);
    if (launch) begin
      left_q     <= descriptors;
      fetch_word <= '0;
    end else if (asked) begin
      left_q     <= left_q - fetch_count;
      fetch_word <= fetch_word + fetch_count;
    end

    if (rst) begin
      {launched_q, fetch_valid, exhausted, open_q} <= '0;
    end else begin
      launched_q  <= launched_q || launch;
      fetch_valid <= fetch_valid ? !fetch_ready : launched_q && left_q != '0 && open_q <= OPEN'(DEPTH - WORDS);
      exhausted   <= launched_q && left_q == '0 && open_q == '0;
      open_q      <= open_q + (asked ? count_q : '0) - OPEN'(retired[0]) - OPEN'(retired[1]);
    end
  end
endmodule
