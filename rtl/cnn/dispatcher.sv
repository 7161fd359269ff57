// Sorts the descriptors into two queues: the loads, and the passes. One that is damaged, out of order, or would wait
// for something later in the program joins the passes with `pass_bad`, so all passes before it still run.
module dispatcher #(
    parameter int DEPTH = 4  // of each queue; the fetcher keeps within it
) (
    input  logic                           clk,
    input  logic                           rst,
    input  logic                           descriptor_valid,
    input  logic [                  511:0] descriptor,
    output logic                           load_valid,
    input  logic                           load_ready,
    output logic [                   25:0] load_after,
    output logic [ cnn_pkg::LOAD_BITS-1:0] load_fields,
    output logic                           pass_valid,        // a SETUP and a RUN in turn
    input  logic                           pass_ready,
    output logic                           pass_bad,
    output logic [                   25:0] pass_after,
    output logic [cnn_pkg::SETUP_BITS-1:0] pass_fields
);
  localparam int BODY = cnn_pkg::SETUP_BITS;

  // The exclusive or of the bytes, in four quarters.
  function automatic logic [31:0] folded(input logic [511:0] word);
    folded = '0;
    for (int i = 0; i < 64; i++) folded[i/16*8+:8] = folded[i/16*8+:8] ^ word[i*8+:8];
  endfunction

  cnn_pkg::header_t header;
  logic [31:0] fold_q;
  logic [7:0] unused_check;
  assign header = descriptor[cnn_pkg::HEADER_BITS-1:0];
  assign unused_check = header.check;

  logic [25:0] loads_q, passes_q, after_q;
  logic [BODY-1:0] body_q;
  logic set_up_q, valid_q, load_q, in_turn_q, has_passes_q, has_loads_q;

  always_ff @(posedge clk) begin
    if (descriptor_valid) begin
      body_q       <= descriptor[cnn_pkg::HEADER_BITS+:BODY];
      after_q      <= header.after;
      fold_q       <= folded(descriptor);
      load_q       <= header.opcode == cnn_pkg::OPCODE_LOAD;
      in_turn_q    <= header.opcode == (set_up_q ? cnn_pkg::OPCODE_RUN : cnn_pkg::OPCODE_SETUP);
      has_passes_q <= header.after <= passes_q;
      has_loads_q  <= header.after <= loads_q;
    end

    if (rst) begin
      {valid_q, set_up_q, loads_q, passes_q} <= '0;
    end else begin
      valid_q <= descriptor_valid;
      if (descriptor_valid) begin
        if (header.opcode == cnn_pkg::OPCODE_LOAD) loads_q <= loads_q + 1'b1;
        else set_up_q <= !set_up_q;
        if (header.opcode == cnn_pkg::OPCODE_RUN) passes_q <= passes_q + 1'b1;
      end
    end
  end

  logic [25+BODY:0] judged_q;
  logic good, bad_q, to_loads_q, to_passes_q;
  assign good = (fold_q[31:24] ^ fold_q[23:16] ^ fold_q[15:8] ^ fold_q[7:0]) == cnn_pkg::MAGIC
      && (load_q ? has_passes_q : has_loads_q && in_turn_q);

  always_ff @(posedge clk) begin
    if (valid_q) {bad_q, judged_q} <= {!good, after_q, body_q};
    to_loads_q  <= !rst && valid_q && good && load_q;
    to_passes_q <= !rst && valid_q && !(good && load_q);
  end

  descriptor_queue #(.WIDTH(26 + cnn_pkg::LOAD_BITS), .DEPTH(DEPTH)) u_loads (
      .clk, .rst, .s_valid(to_loads_q), .s_data({judged_q[BODY+:26], judged_q[cnn_pkg::LOAD_BITS-1:0]}),
      .m_valid(load_valid), .m_ready(load_ready), .m_data({load_after, load_fields})
  );
  descriptor_queue #(.WIDTH(27 + BODY), .DEPTH(DEPTH)) u_passes (
      .clk, .rst, .s_valid(to_passes_q), .s_data({bad_q, judged_q}),
      .m_valid(pass_valid), .m_ready(pass_ready), .m_data({pass_bad, pass_after, pass_fields})
  );
endmodule
