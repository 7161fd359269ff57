// A ticket takes just its count of words, each to its place, and a load is done only after its last word is put.
// The tickets are watched as they leave their queue, whose order `stream_fifo` proves.
module placer_proof #(
    parameter int TICKETS = 2
) (
    input logic clk, rst, s_valid, s_fetch, s_last, word_valid,
    input logic [20:0] s_count,
    input logic [2:0] s_target,
    input logic [23:0] s_place,
    input logic [5:0] s_part,
    input logic [511:0] word
);
  typedef struct packed {
    logic        fetch;
    logic [2:0]  target;
    logic [23:0] place;
    logic [5:0]  part;
    logic        last;
    logic [20:0] count;
  } ticket_t;

  logic s_ready, word_ready, descriptor_valid;
  logic [6:0] put;
  logic [23:0] put_place;
  logic [5:0] put_part;
  logic [511:0] put_word;
  logic [25:0] loads_done;
  placer #(.TICKETS(TICKETS)) dut (.*);

  ticket_t next, now_q, was_q;  // the last two have the place of their next word, and the count that is left
  logic [511:0] word_q;
  logic [25:0] done_q;
  logic taken, taken_q, begins, ends_a_load;
  assign next = dut.ticket;
  assign taken = word_valid && word_ready;
  assign begins = dut.ticket_valid && dut.ticket_ready;
  assign ends_a_load = taken_q && !was_q.fetch && was_q.last && was_q.count == 1;
  always_ff @(posedge clk) begin
    if (begins) now_q <= next;
    else if (taken) {now_q.place, now_q.count} <= {now_q.place + 1'b1, now_q.count - 1'b1};
    if (rst) now_q.count <= '0;
    {taken_q, was_q, word_q} <= {!rst && taken, now_q, word};
    done_q <= rst ? '0 : done_q + ends_a_load;
  end

  always_comb
    if (!rst) begin
      if (dut.ticket_valid) assume (next.count != 0);

      takes_its_count: assert (word_ready == (now_q.count != 0) && (!begins || now_q.count == 21'(taken)));
      if (dut.ticket_valid && now_q.count == 21'(taken)) no_gap: assert (begins);
      right_target: assert ({descriptor_valid, put} == (!taken_q ? 0 : was_q.fetch ? 128 : 1 << was_q.target & 127));
      if (taken_q) right_place: assert ({put_place, put_part, put_word} == {was_q.place, was_q.part, word_q});
      done_when_put: assert (loads_done == done_q);

      if (word_ready)
        inv_ticket: assert ({dut.fetch_q, dut.target_q, dut.place_q, dut.part_q, dut.last_q, dut.left_q} == now_q
            && dut.final_word_q == (now_q.count == 1));
      inv_done: assert (dut.done_q == ends_a_load);

      back_to_back: cover (begins && taken);
      two_loads: cover (loads_done == 2);
      queue_fills: cover (!s_ready);
    end
endmodule
