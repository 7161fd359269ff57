// The whole accelerator: weights and tokens come from memory, and results go back to it.
//
//   memory - reader and input FIFO - unpackers - pipeline - splitter - output FIFO and writer - memory
//                       AXI4-Lite - registers - controller
//
// docs/integrate/integration.md gives the memory layout and the programming sequence; registers.rdl the registers.
module accelerator #(
    parameter int                  LENGTH      = 1024,             // the network, as in pipeline.sv
    parameter int                  LANES       = 32,
    parameter int                  LAYERS      = 24,
    parameter logic [LAYERS*8-1:0] DILATIONS   = {8{24'h040201}},
    parameter int                  CLASSES     = 34,
    parameter int                  GATE        = 0,
    parameter int                  DATA_FRAC   = 8,
    parameter int                  WEIGHT_FRAC = 6,
    parameter int                  FC_FRAC     = 10,
    parameter int                  ADDR_WIDTH  = 32,               // bits of a memory address, 12 to 64
    parameter int                  BURST       = 16,               // the longest burst, in words
    parameter int                  READ_DEPTH  = 256,              // words in the input FIFO
    parameter int                  WRITE_DEPTH = 64                // words in the output FIFO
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
  localparam logic [31:0] IDENTITY = 32'hCEED_0001;
  localparam int IMAGE_BYTES = CLASSES * LENGTH + dgcnn_pkg::scalar_bytes(LAYERS, CLASSES);
  localparam int RESULT = (CLASSES + 1) * 16;
  localparam int RESULT_WORDS = (RESULT + 511) / 512;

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

  logic start_load, start_run, abort_job, busy, ending, weights_loaded, saturation, read_stall, write_stall;
  logic [3:0] error;
  logic [63:0] weights_address, input_address, output_address;
  logic [31:0] tokens, layer_select;
  logic [7:0] dilation;
  assign dilation = layer_select < 32'(LAYERS) ? DILATIONS[layer_select*8+:8] : '0;

  job_registers #(.ARGUMENTS(8), .FACTS(6)) u_job_registers (
      .arguments({layer_select, tokens, output_address, input_address, weights_address}),
      .facts({
        32'(dilation),
        {8'(FC_FRAC), 8'(WEIGHT_FRAC), 8'(DATA_FRAC), 8'(GATE)},
        32'(LAYERS),
        {16'(CLASSES), 16'(LENGTH)},
        {16'(LANES), 16'(ADDR_WIDTH)},
        IDENTITY
      }),
      .*
  );

  logic launch_load, launch_run, halt, forget_weights, clear;
  logic feeding_weights, feeding_tokens, reader_quiet, writer_quiet, writer_idle;
  logic [ADDR_WIDTH-7:0] read_word, write_word;
  logic [ADDR_WIDTH-6:0] read_count, write_count;
  logic [1:0] read_fault, write_fault;
  controller #(
      .ADDR_WIDTH(ADDR_WIDTH), .IMAGE_BYTES(IMAGE_BYTES), .TOKEN_BYTES(LENGTH * 2), .RESULT_WORDS(RESULT_WORDS)
  ) u_controller (
      .working(feeding_weights || !writer_idle), .bus_quiet(reader_quiet && writer_quiet), .*
  );
  assign clear = rst || ending;

  // From memory
  logic word_valid, weights_take_word, tokens_take_word, unused_reader_ready;
  logic [511:0] word;
  axi_reader #(.ADDR_WIDTH(ADDR_WIDTH), .BURST(BURST), .DEPTH(READ_DEPTH)) u_axi_reader (
      .rst(clear), .quiet(reader_quiet), .fault(read_fault),
      .s_valid(launch_load || launch_run), .s_ready(unused_reader_ready), .s_word(read_word), .s_count(read_count),
      .m_valid(word_valid), .m_ready(weights_take_word || tokens_take_word), .m_data(word), .*
  );

  logic s_axis_weights_tvalid, s_axis_weights_tready, unused_weights_last;
  logic [LANES*8-1:0] s_axis_weights_tdata;
  word_unpacker #(.WIDTH(LANES * 8), .BEATS((IMAGE_BYTES + LANES - 1) / LANES)) u_weight_unpacker (
      .clk, .rst(clear), .start(launch_load), .count(32'd1), .active(feeding_weights),
      .s_valid(word_valid), .s_ready(weights_take_word), .s_data(word),
      .m_valid(s_axis_weights_tvalid), .m_ready(s_axis_weights_tready),
      .m_last(unused_weights_last), .m_data(s_axis_weights_tdata)
  );

  logic s_axis_tvalid, s_axis_tready, s_axis_tlast;
  logic [LANES*16-1:0] s_axis_tdata;
  word_unpacker #(.WIDTH(LANES * 16), .BEATS(LENGTH / LANES)) u_token_unpacker (
      .clk, .rst(clear), .start(launch_run), .count(tokens), .active(feeding_tokens),
      .s_valid(word_valid), .s_ready(tokens_take_word), .s_data(word),
      .m_valid(s_axis_tvalid), .m_ready(s_axis_tready), .m_last(s_axis_tlast), .m_data(s_axis_tdata)
  );

  // The network
  logic m_axis_tvalid, m_axis_tready;
  logic [dgcnn_pkg::FLAGS-1:0] m_axis_tuser;
  logic [RESULT-1:0] m_axis_tdata;
  pipeline #(
      .LENGTH(LENGTH), .LANES(LANES), .LAYERS(LAYERS), .DILATIONS(DILATIONS), .CLASSES(CLASSES),
      .GATE(GATE), .DATA_FRAC(DATA_FRAC), .WEIGHT_FRAC(WEIGHT_FRAC), .FC_FRAC(FC_FRAC)
  ) u_pipeline (
      .rst(rst || forget_weights), .flush(ending), .*
  );

  assign saturation = m_axis_tvalid && m_axis_tuser[dgcnn_pkg::FLAG_SATURATED];
  assign read_stall = (feeding_weights || feeding_tokens) && !word_valid;

  // To memory
  logic s_data_valid, s_data_ready;
  logic [511:0] s_data_word;
  assign write_stall = s_data_valid && !s_data_ready;

  stream_splitter #(.WIDTH(512), .PIECES(RESULT_WORDS)) u_result_splitter (
      .clk, .rst(clear),
      .s_valid(m_axis_tvalid), .s_ready(m_axis_tready), .s_data((RESULT_WORDS * 512)'(m_axis_tdata)),
      .m_valid(s_data_valid), .m_ready(s_data_ready), .m_data(s_data_word)
  );

  logic unused_writer_ready;
  axi_writer #(.ADDR_WIDTH(ADDR_WIDTH), .BURST(BURST), .DEPTH(WRITE_DEPTH)) u_axi_writer (
      .rst(clear), .quiet(writer_quiet), .idle(writer_idle), .fault(write_fault),
      .s_valid(launch_run), .s_ready(unused_writer_ready), .s_word(write_word), .s_count(write_count), .*
  );

  // With one ID and counted beats, these say nothing new; and the unpacker cannot misframe a token.
  logic [3:0] unused;
  assign unused = {m_axi_bid, m_axi_rid, m_axi_rlast, m_axis_tuser[dgcnn_pkg::FLAG_MISFRAMED]};
endmodule
