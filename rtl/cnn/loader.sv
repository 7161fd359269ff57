// Carries out the loads in order, each once the passes that it waits for are written. It gives their ranges, and the
// fetcher's between them, each with a ticket that says where its words are to go.
module loader (
    input  logic                          clk,
    input  logic                          rst,
    input  logic                          load_valid,
    output logic                          load_ready,
    input  logic [                  25:0] load_after,
    input  logic [cnn_pkg::LOAD_BITS-1:0] load_fields,
    input  logic [                  25:0] passes_done,
    input  logic                          fetch_valid,
    output logic                          fetch_ready,
    input  logic [                  25:0] fetch_word,
    input  logic [                  19:0] fetch_count,
    output logic                          m_valid,
    input  logic                          m_ready,
    output logic [                  25:0] m_word,
    output logic [                  20:0] m_count,
    output logic                          m_fetch,      // the words are descriptors, and the rest means nothing
    output logic [                   2:0] m_target,
    output logic [                  23:0] m_place,
    output logic [                   5:0] m_part,
    output logic                          m_last        // of its load
);
  typedef enum logic [2:0] {IDLE, CHECK, WAIT, START, WALK} state_t;

  state_t state_q;
  cnn_pkg::load_t load;
  logic [25:0] after_q, word;
  logic [23:0] place_q;
  logic [20:0] count_q;
  logic allowed_q, walking, range_valid, range_ready, last;

  assign load_ready = state_q == IDLE;
  assign fetch_ready = !m_valid;
  assign range_ready = !m_valid && !fetch_valid;

  range_walker #(.COUNT(15), .OFFSET(26)) u_walker (
      .clk, .rst, .start(state_q == START), .first(load.source), .counts(load.counts), .jumps(load.jumps), .walking,
      .m_valid(range_valid), .m_ready(range_ready), .m_word(word), .m_last(last)
  );

  always_ff @(posedge clk) begin
    if (load_ready && load_valid) {after_q, load} <= {load_after, load_fields};
    allowed_q <= passes_done >= after_q;
    count_q   <= 21'(load.words) + 1'b1;
    if (state_q == START) place_q <= load.place;
    else if (range_valid && range_ready) place_q <= place_q + 24'(count_q);

    if (!m_valid) begin
      m_word  <= fetch_valid ? fetch_word : word;
      m_count <= fetch_valid ? 21'(fetch_count) : count_q;
      {m_fetch, m_target, m_place, m_part, m_last} <= {fetch_valid, load.target, place_q, load.part, last};
    end
  end

  always_ff @(posedge clk)
    if (rst) begin
      state_q <= IDLE;
      m_valid <= 1'b0;
    end else begin
      m_valid <= m_valid ? !m_ready : fetch_valid || range_valid;
      case (state_q)
        IDLE: if (load_valid) state_q <= CHECK;
        CHECK: state_q <= WAIT;
        WAIT: if (allowed_q) state_q <= START;
        START: state_q <= WALK;
        default: if (!walking) state_q <= IDLE;
      endcase
    end
endmodule
