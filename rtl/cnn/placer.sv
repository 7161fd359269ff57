// Gives each word from the reader the destination on its range's ticket, and counts the loads that are done.
// It never refuses a word that has a ticket, so the reader never waits for a pass.
module placer #(
    parameter int TICKETS = 4  // ranges that may be under way
) (
    input  logic         clk,
    input  logic         rst,
    input  logic         s_valid,           // a ticket
    output logic         s_ready,
    input  logic [ 20:0] s_count,           // at least one
    input  logic         s_fetch,
    input  logic [  2:0] s_target,
    input  logic [ 23:0] s_place,
    input  logic [  5:0] s_part,
    input  logic         s_last,
    input  logic         word_valid,
    output logic         word_ready,
    input  logic [511:0] word,
    output logic         descriptor_valid,  // `put_word` is a descriptor, or ...
    output logic [  6:0] put,               // ... is for the target whose bit this has
    output logic [ 23:0] put_place,
    output logic [  5:0] put_part,
    output logic [511:0] put_word,
    output logic [ 25:0] loads_done
);
  localparam int TICKET = 56;

  logic [TICKET-1:0] ticket;
  logic [$clog2(TICKETS):0] unused_level;
  logic ticket_valid, ticket_ready;
  stream_fifo #(.WIDTH(TICKET), .DEPTH(TICKETS)) u_tickets (
      .clk, .rst, .s_valid, .s_ready, .s_data({s_fetch, s_target, s_place, s_part, s_last, s_count}),
      .m_valid(ticket_valid), .m_ready(ticket_ready), .m_data(ticket), .level(unused_level)
  );

  logic [23:0] place_q;
  logic [20:0] left_q;
  logic [5:0] part_q;
  logic [2:0] target_q;
  logic fetch_q, last_q, final_word_q, taken, done_q;
  assign taken = word_valid && word_ready;
  assign ticket_ready = !word_ready || (word_valid && final_word_q);

  always_ff @(posedge clk) begin
    if (taken) {put_place, put_part, put_word} <= {place_q, part_q, word};
    if (ticket_ready) begin
      {fetch_q, target_q, place_q, part_q, last_q, left_q} <= ticket;
      final_word_q <= ticket[20:0] == 21'd1;
    end else if (word_valid) begin
      place_q      <= place_q + 1'b1;
      left_q       <= left_q - 1'b1;
      final_word_q <= left_q == 21'd2;
    end

    if (rst) begin
      {word_ready, descriptor_valid, put, done_q, loads_done} <= '0;
    end else begin
      if (ticket_ready) word_ready <= ticket_valid;
      descriptor_valid <= taken && fetch_q;
      put              <= taken && !fetch_q ? 7'd1 << target_q : '0;
      done_q           <= taken && !fetch_q && last_q && final_word_q;
      if (done_q) loads_done <= loads_done + 1'b1;
    end
  end
endmodule
