// Runs a program: for each pass it fetches the descriptor, checks it, loads the parameters and lets the
// datapath run. Passes do not overlap, so each one reads what the one before has written.
module pass_sequencer #(
    parameter int BITS = 6  // of an offset, a count of words and the count of passes
) (
    input  logic            clk,
    input  logic            rst,              // also at the end of every job
    input  logic            launch,
    input  logic [BITS-1:0] passes,           // at least one; descriptor n is word n of the arena
    output logic [BITS-1:0] pass_index,       // kept until the next launch
    output logic            finished,
    output logic            bad_descriptor,
    output logic            ask_valid,        // to the reader
    input  logic            ask_ready,
    output logic [BITS-1:0] ask_word,
    output logic [BITS-1:0] ask_count,
    input  logic            word_valid,       // from it: always taken while fetching or loading
    output logic            fetching,         // the word is the descriptor
    input  logic            legal,            // three cycles after it
    input  logic [BITS-1:0] parameters,
    input  logic [BITS-1:0] parameter_words,
    output logic            loading,          // the words are parameters
    output logic            running,
    input  logic            written,          // the pass's output is all in memory
    output logic            draining,         // halt the reader: no window needs what is left
    input  logic            reader_quiet,
    output logic            clear_reader
);
  typedef enum logic [3:0] {IDLE, FETCH, CHECK, LOAD, RUN, DRAIN, CLEAR, DONE, REFUSE} state_t;

  state_t state_q;
  logic [BITS-1:0] left_q;  // cycles of CHECK, or words of LOAD

  assign fetching = state_q == FETCH;
  assign loading = state_q == LOAD;
  assign running = state_q == RUN;
  assign draining = state_q == DRAIN || clear_reader;
  assign clear_reader = state_q == CLEAR;
  assign finished = state_q == DONE;
  assign bad_descriptor = state_q == REFUSE;
  assign ask_word = fetching ? pass_index : parameters;
  assign ask_count = fetching ? BITS'(1) : parameter_words;

  always_ff @(posedge clk)
    if (rst) begin
      state_q   <= IDLE;
      ask_valid <= 1'b0;
    end else begin
      if (ask_ready) ask_valid <= 1'b0;
      case (state_q)
        IDLE:
        if (launch) begin
          state_q    <= FETCH;
          ask_valid  <= 1'b1;
          pass_index <= '0;
        end
        FETCH: begin
          if (word_valid) state_q <= CHECK;
          left_q <= BITS'(3);
        end
        CHECK:
        if (left_q != '0) begin
          left_q <= left_q - 1'b1;
        end else begin
          state_q   <= state_t'(legal ? LOAD : REFUSE);
          ask_valid <= legal;
          left_q    <= parameter_words;
        end
        LOAD:
        if (word_valid) begin
          if (left_q == BITS'(1)) state_q <= RUN;
          left_q <= left_q - 1'b1;
        end
        RUN:   if (written) state_q <= DRAIN;
        DRAIN: if (reader_quiet) state_q <= CLEAR;
        CLEAR:
        if (pass_index + 1'b1 == passes) begin
          state_q <= DONE;
        end else begin
          state_q    <= FETCH;
          ask_valid  <= 1'b1;
          pass_index <= pass_index + 1'b1;
        end
        default: state_q <= state_q;
      endcase
    end
endmodule
