// A PipeCNN-style engine: one VEC_SIZE x CU_NUM array runs a whole network from descriptors in memory.
//
//   memory - guard and reader - datapath - guard and writer - memory
//             AXI4-Lite - registers - pass sequencer and checker
//
// Its ports are the DGCNN accelerator's. docs/networks/cnn.md gives the memory layout and the limits.
module cnn_engine #(
    parameter int VEC_SIZE     = 16,    // input channels a cycle: a power of two from 2 to CU_NUM
    parameter int CU_NUM       = 32,    // output channels a cycle: a power of two to 32
    parameter int WEIGHT_DEPTH = 2048,  // cycles in the longest window, a power of two
    parameter int INPUT_DEPTH  = 8192,  // words in the convolution's line buffer, a power of two to 32768
    parameter int POOL_DEPTH   = 1024,  // in the pooling's, and in the operand's FIFO; likewise
    parameter int ADDR_WIDTH   = 32,    // bits of a memory address, 12 to 64
    parameter int BURST        = 16     // the longest burst, in words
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
  localparam logic [31:0] IDENTITY = 32'hCEEC_0001;
  localparam int WORD_WIDTH = ADDR_WIDTH - 6;

  if (VEC_SIZE < 2 || VEC_SIZE > CU_NUM || CU_NUM > 32 || CU_NUM != 1 << $clog2(CU_NUM)) begin : g_bad_array
    $error("cnn_engine: VEC_SIZE and CU_NUM must be powers of two, with 2 <= VEC_SIZE <= CU_NUM <= 32");
  end
  if (INPUT_DEPTH > 32768 || POOL_DEPTH > 32768 || INPUT_DEPTH != 1 << $clog2(INPUT_DEPTH)) begin : g_bad_depth
    $error("cnn_engine: INPUT_DEPTH and POOL_DEPTH must be powers of two, to 32768");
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
  logic [31:0] arena_words, scratch, passes;
  logic [26:0] pass_index;
  logic launched_q;

  job_registers #(.ARGUMENTS(5), .FACTS(6)) u_job_registers (
      .arguments({passes, scratch, arena_words, arena}),
      .facts({
        launched_q ? 32'(pass_index) : 32'd0,
        32'(POOL_DEPTH),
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
  assign clear = rst || ending;

  always_ff @(posedge clk) launched_q <= !(rst || start_load || start_run) && (launch || launched_q);

  // The program
  logic ask_valid, ask_ready, word_valid, fetching, legal, loading, running, draining, clear_reader;
  logic [26:0] ask_word, ask_count;
  logic [511:0] word;
  logic [15:0] row_words;
  logic [23:0] parameter_words;
  logic [cnn_pkg::PASS_BITS-1:0] descriptor;
  logic rows_valid, rows_ready, range_valid, writer_idle;
  cnn_pkg::pass_t pass;

  assign pass = descriptor;
  always_ff @(posedge clk) if (fetching) descriptor <= word[cnn_pkg::PASS_BITS-1:0];

  pass_checker #(
      .VEC_SIZE(VEC_SIZE), .CU_NUM(CU_NUM),
      .WEIGHT_DEPTH(WEIGHT_DEPTH), .INPUT_DEPTH(INPUT_DEPTH), .POOL_DEPTH(POOL_DEPTH)
  ) u_pass_checker (.*);

  pass_sequencer #(.BITS(27)) u_pass_sequencer (
      .rst(clear), .passes(passes[26:0]), .parameters(27'(pass.parameters)), .parameter_words(27'(parameter_words)),
      .written(!rows_valid && !range_valid && writer_idle), .*
  );

  // The datapath
  logic read_valid, takes_word, array_busy, s_data_valid, s_data_ready;
  logic [26:0] read_word, rows_word;
  logic [15:0] read_count, rows_count;
  logic [511:0] s_data_word;
  cnn_datapath #(
      .VEC_SIZE(VEC_SIZE), .CU_NUM(CU_NUM),
      .WEIGHT_DEPTH(WEIGHT_DEPTH), .INPUT_DEPTH(INPUT_DEPTH), .POOL_DEPTH(POOL_DEPTH)
  ) u_datapath (
      .rst(!running), .read_ready(ask_ready), .s_valid(word_valid), .s_ready(takes_word), .s_data(word),
      .write_valid(rows_valid), .write_ready(rows_ready), .write_word(rows_word), .write_count(rows_count),
      .m_valid(s_data_valid), .m_ready(s_data_ready), .m_data(s_data_word), .*
  );
  assign read_stall = !array_busy && !word_valid;
  assign write_stall = s_data_valid && !s_data_ready;

  // From memory
  logic source_valid, source_ready;
  logic [WORD_WIDTH-1:0] source_word, range_word;
  logic [WORD_WIDTH:0] source_count, range_count;
  arena_guard #(.OFFSET(27), .WORD_WIDTH(WORD_WIDTH)) u_read_guard (
      .clk, .rst(clear || clear_reader), .base(arena[ADDR_WIDTH-1:6]), .from(27'd0), .to(arena_words[26:0]),
      .violation(read_violation), .s_valid(ask_valid || read_valid), .s_ready(ask_ready),
      .s_offset(running ? read_word : ask_word), .s_count(running ? 27'(read_count) : ask_count),
      .m_valid(source_valid), .m_ready(source_ready), .m_word(source_word), .m_count(source_count)
  );
  axi_reader #(.ADDR_WIDTH(ADDR_WIDTH), .BURST(BURST)) u_axi_reader (
      .rst(clear || clear_reader), .halt(halt || draining), .quiet(reader_quiet), .fault(read_fault),
      .s_valid(source_valid), .s_ready(source_ready), .s_word(source_word), .s_count(source_count),
      .m_valid(word_valid), .m_ready(fetching || loading || takes_word), .m_data(word), .*
  );

  // To memory
  logic range_ready;
  arena_guard #(.OFFSET(27), .WORD_WIDTH(WORD_WIDTH)) u_write_guard (
      .clk, .rst(clear), .base(arena[ADDR_WIDTH-1:6]), .from(scratch[26:0]), .to(arena_words[26:0]),
      .violation(write_violation), .s_valid(rows_valid), .s_ready(rows_ready),
      .s_offset(rows_word), .s_count(27'(rows_count)),
      .m_valid(range_valid), .m_ready(range_ready), .m_word(range_word), .m_count(range_count)
  );
  axi_writer #(.ADDR_WIDTH(ADDR_WIDTH), .BURST(BURST)) u_axi_writer (
      .rst(clear), .quiet(writer_quiet), .idle(writer_idle), .fault(write_fault),
      .s_valid(range_valid), .s_ready(range_ready), .s_word(range_word), .s_count(range_count),
      .s_data_valid(s_data_valid && running), .*
  );

  // With one ID and counted beats, the first three say nothing new.
  logic [cnn_pkg::PASS_BITS+2:0] unused;
  assign unused = {m_axi_bid, m_axi_rid, m_axi_rlast, pass};
endmodule
