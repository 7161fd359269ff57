// One VEC_SIZE x CU_NUM array runs a whole network from descriptors in memory. Loads fill its buffers while passes run.
//
//   fetcher, loader - guard - reader - placer - datapath - guard - writer
//                                        dispatcher - loader, pass sequencer
//
// Its ports are the DGCNN accelerator's. docs/networks/cnn.md gives the memory layout and the limits.
module cnn_engine #(
    parameter int VEC_SIZE      = 16,    // input channels a cycle: a power of two from 2 to 64, and to CU_NUM
    parameter int CU_NUM        = 32,    // output channels a cycle: a power of two to 128
    parameter int WEIGHT_DEPTH  = 2048,  // entries of weights: a power of two from 8 to 32768 / VEC_SIZE
    parameter int INPUT_DEPTH   = 8192,  // beats of input: a power of two from 8 to 32768
    parameter int OPERAND_DEPTH = 2048,  // beats of a second input; likewise
    parameter int ADDR_WIDTH    = 32,    // bits of a memory address, 12 to 64
    parameter int BURST         = 16     // the longest burst, in words
) (
    input  logic                  clk,
    input  logic                  rst,
    output logic                  irq,
    // Control
    input  logic                  s_axil_awvalid,
    output logic                  s_axil_awready,
    input  logic [           7:0] s_axil_awaddr,
    input  logic                  s_axil_wvalid,
    output logic                  s_axil_wready,
    input  logic [          31:0] s_axil_wdata,
    input  logic [           3:0] s_axil_wstrb,
    output logic                  s_axil_bvalid,
    input  logic                  s_axil_bready,
    output logic [           1:0] s_axil_bresp,
    input  logic                  s_axil_arvalid,
    output logic                  s_axil_arready,
    input  logic [           7:0] s_axil_araddr,
    output logic                  s_axil_rvalid,
    input  logic                  s_axil_rready,
    output logic [          31:0] s_axil_rdata,
    output logic [           1:0] s_axil_rresp,
    // Memory
    output logic                  m_axi_awvalid,
    input  logic                  m_axi_awready,
    output logic                  m_axi_awid,
    output logic [ADDR_WIDTH-1:0] m_axi_awaddr,
    output logic [           7:0] m_axi_awlen,
    output logic [           2:0] m_axi_awsize,
    output logic [           1:0] m_axi_awburst,
    output logic [           3:0] m_axi_awcache,
    output logic [           2:0] m_axi_awprot,
    output logic                  m_axi_wvalid,
    input  logic                  m_axi_wready,
    output logic [         511:0] m_axi_wdata,
    output logic [          63:0] m_axi_wstrb,
    output logic                  m_axi_wlast,
    input  logic                  m_axi_bvalid,
    output logic                  m_axi_bready,
    input  logic                  m_axi_bid,
    input  logic [           1:0] m_axi_bresp,
    output logic                  m_axi_arvalid,
    input  logic                  m_axi_arready,
    output logic                  m_axi_arid,
    output logic [ADDR_WIDTH-1:0] m_axi_araddr,
    output logic [           7:0] m_axi_arlen,
    output logic [           2:0] m_axi_arsize,
    output logic [           1:0] m_axi_arburst,
    output logic [           3:0] m_axi_arcache,
    output logic [           2:0] m_axi_arprot,
    input  logic                  m_axi_rvalid,
    output logic                  m_axi_rready,
    input  logic                  m_axi_rid,
    input  logic [         511:0] m_axi_rdata,
    input  logic [           1:0] m_axi_rresp,
    input  logic                  m_axi_rlast
);
  localparam logic [31:0] IDENTITY = 32'hCEEC_0002;
  localparam int WORD_WIDTH = ADDR_WIDTH - 6;

  localparam logic POSSIBLE = VEC_SIZE == 1 << $clog2(VEC_SIZE) && VEC_SIZE >= 2 && VEC_SIZE <= 64
      && CU_NUM == 1 << $clog2(CU_NUM) && CU_NUM >= VEC_SIZE && CU_NUM <= 128;
  if (!POSSIBLE) begin : g_bad_array
    $error("cnn_engine: VEC_SIZE and CU_NUM must be powers of two, with 2 <= VEC_SIZE <= 64 and VEC_SIZE <= CU_NUM <= 128");
  end
  for (genvar i = 0; i < 3; i++) begin : g_buffer
    localparam int DEPTH = i == 0 ? WEIGHT_DEPTH : i == 1 ? INPUT_DEPTH : OPERAND_DEPTH;
    if (DEPTH != 1 << $clog2(DEPTH) || DEPTH < 8 || DEPTH > (i == 0 ? 32768 / VEC_SIZE : 32768)) begin : g_bad_depth
      $error("cnn_engine: each depth must be a power of two from 8 to 32768, and WEIGHT_DEPTH at most 32768 / VEC_SIZE");
    end
  end

  assign {m_axi_awid, m_axi_awsize, m_axi_awburst, m_axi_awcache, m_axi_awprot} = job_pkg::BURST_ATTRIBUTES;
  assign {m_axi_arid, m_axi_arsize, m_axi_arburst, m_axi_arcache, m_axi_arprot} = job_pkg::BURST_ATTRIBUTES;
  assign m_axi_wstrb = '1;
  assign m_axi_bready = 1'b1;

  // Control
  logic write_valid;
  logic [5:0] write_index, read_index;
  logic [31:0] write_data, read_data;
  logic [3:0] write_strobes;
  axil_slave u_axil_slave (.*);

  logic start_load, start_run, abort_job, busy, halt, ending, saturation, read_stall, write_stall;
  logic [3:0] error;
  logic [63:0] arena;
  logic [31:0] arena_words, scratch, descriptors;
  logic [25:0] passes_done, pass_index_q;

  job_registers #(.ARGUMENTS(5), .FACTS(6)) u_job_registers (
      .arguments({descriptors, scratch, arena_words, arena}),
      .facts({
        32'(pass_index_q),
        32'(OPERAND_DEPTH),
        32'(INPUT_DEPTH),
        32'(WEIGHT_DEPTH),
        {8'(CU_NUM), 8'(VEC_SIZE), 16'(ADDR_WIDTH)},
        IDENTITY
      }),
      .weights_loaded(1'b0),
      .*
  );

  logic launch, finished, bad_descriptor, read_violation, write_violation, reader_quiet, writer_quiet, clear;
  logic [1:0] read_fault, write_fault;
  logic [3:0] check_error, engine_error;

  arena_checker #(.ADDR_WIDTH(ADDR_WIDTH)) u_arena_checker (.*);

  always_comb
    if (bad_descriptor) engine_error = job_pkg::ERROR_BAD_DESCRIPTOR;
    else if (read_violation || write_violation) engine_error = job_pkg::ERROR_RANGE;
    else engine_error = check_error;

  job_sequencer u_job_sequencer (.start(start_load || start_run), .bus_quiet(reader_quiet && writer_quiet), .*);

  // The reset reaches all of the engine, so it gets a cycle for that. The movers stay halted meanwhile.
  always_ff @(posedge clk) clear <= rst || ending;

  always_ff @(posedge clk) if (rst || (busy && !halt)) pass_index_q <= rst ? '0 : passes_done;

  // The program
  logic [cnn_pkg::LOAD_BITS-1:0] load_fields;
  logic [cnn_pkg::SETUP_BITS-1:0] pass_fields, setup;
  logic [cnn_pkg::RUN_BITS-1:0] run;
  logic [511:0] put_word;
  logic [26:0] fetch_word, fetch_count;
  logic [25:0] load_after, pass_after, loads_done;
  logic exhausted, fetch_valid, fetch_ready, descriptor_valid, load_valid, load_ready, pass_valid, pass_ready, pass_bad;
  logic start, scanning, walking, writing, running, pass_done;

  descriptor_fetcher #(.BITS(27), .DEPTH(cnn_pkg::QUEUE_DEPTH), .WORDS(cnn_pkg::FETCH_WORDS)) u_fetcher (
      .rst(clear), .descriptors(descriptors[26:0]), .retired({load_valid && load_ready, pass_valid && pass_ready}), .*
  );
  dispatcher #(.DEPTH(cnn_pkg::QUEUE_DEPTH)) u_dispatcher (.rst(clear), .descriptor(put_word), .*);
  pass_sequencer #(.DRAIN(cnn_pkg::drain_cycles(VEC_SIZE, CU_NUM))) u_pass_sequencer (.rst(clear), .*);

  // A load after the last pass serves nothing, so the job does not wait for it.
  assign finished = exhausted && pass_ready;

  // From memory
  logic [25:0] ask_word;
  logic [23:0] s_place, put_place;
  logic [20:0] ask_count;
  logic [6:0] put;
  logic [5:0] s_part, put_part;
  logic [2:0] s_target;
  logic ask_valid, guard_ready, ticket_ready, s_fetch, s_last;
  loader u_loader (
      .rst(clear), .fetch_word(fetch_word[25:0]), .fetch_count(fetch_count[19:0]),
      .m_valid(ask_valid), .m_ready(guard_ready && ticket_ready), .m_word(ask_word), .m_count(ask_count),
      .m_fetch(s_fetch), .m_target(s_target), .m_place(s_place), .m_part(s_part), .m_last(s_last), .*
  );

  logic source_valid, source_ready, word_valid, word_ready;
  logic [WORD_WIDTH-1:0] source_word, target_word;
  logic [WORD_WIDTH:0] source_count, target_count;
  logic [511:0] word;
  arena_guard #(.OFFSET(27), .WORD_WIDTH(WORD_WIDTH)) u_read_guard (
      .clk, .rst(clear), .base(arena[ADDR_WIDTH-1:6]), .from(27'd0), .to(arena_words[26:0]), .violation(read_violation),
      .s_valid(ask_valid && ticket_ready), .s_ready(guard_ready), .s_offset(27'(ask_word)), .s_count(27'(ask_count)),
      .m_valid(source_valid), .m_ready(source_ready), .m_word(source_word), .m_count(source_count)
  );
  axi_reader #(.ADDR_WIDTH(ADDR_WIDTH), .BURST(BURST), .DEPTH(cnn_pkg::READ_DEPTH)) u_axi_reader (
      .rst(rst || clear), .halt(halt || clear), .quiet(reader_quiet), .fault(read_fault),
      .s_valid(source_valid), .s_ready(source_ready), .s_word(source_word), .s_count(source_count),
      .m_valid(word_valid), .m_ready(word_ready), .m_data(word), .*
  );
  placer #(.TICKETS(cnn_pkg::TICKETS)) u_placer (
      .rst(clear), .s_valid(ask_valid && guard_ready), .s_ready(ticket_ready), .s_count(ask_count), .*
  );

  // The datapath
  logic range_valid, range_ready, s_data_valid, s_data_ready;
  logic [25:0] range_word;
  logic [17:0] range_count;
  logic [511:0] s_data_word;
  cnn_datapath #(
      .VEC_SIZE(POSSIBLE ? VEC_SIZE : 2), .CU_NUM(POSSIBLE ? CU_NUM : 2),  // so that the error above is the one shown
      .WEIGHT_DEPTH(WEIGHT_DEPTH), .INPUT_DEPTH(INPUT_DEPTH), .OPERAND_DEPTH(OPERAND_DEPTH)
  ) u_datapath (
      .rst(clear), .m_valid(s_data_valid), .m_ready(s_data_ready), .m_word(s_data_word), .*
  );
  assign read_stall = !running;
  assign write_stall = s_data_valid && !s_data_ready;

  // To memory
  logic target_valid, target_ready, writer_idle;
  arena_guard #(.OFFSET(27), .WORD_WIDTH(WORD_WIDTH)) u_write_guard (
      .clk, .rst(clear), .base(arena[ADDR_WIDTH-1:6]), .from(scratch[26:0]), .to(arena_words[26:0]),
      .violation(write_violation), .s_valid(range_valid), .s_ready(range_ready),
      .s_offset(27'(range_word)), .s_count(27'(range_count)),
      .m_valid(target_valid), .m_ready(target_ready), .m_word(target_word), .m_count(target_count)
  );
  axi_writer #(.ADDR_WIDTH(ADDR_WIDTH), .BURST(BURST), .DEPTH(cnn_pkg::WRITE_DEPTH)) u_axi_writer (
      .rst(rst || clear), .halt(halt || clear), .quiet(writer_quiet), .idle(writer_idle), .fault(write_fault),
      .s_valid(target_valid), .s_ready(target_ready), .s_word(target_word), .s_count(target_count), .*
  );
  assign writing = walking || !range_ready || !writer_idle;

  // With one ID and counted beats, the first three say nothing new. The harness watches `pass_done`.
  logic [11:0] unused;
  assign unused = {m_axi_bid, m_axi_rid, m_axi_rlast, pass_done, fetch_word[26], fetch_count[26:20]};
endmodule
