// Holds WIDTH bits of each output channel's constants, and gives those of LANES channels after RAM_STAGES.
// A word from memory has four channels of 128 bits each, or two if there are only two lanes.
module channel_store #(
    parameter  int LANES   = 8,
    parameter  int DEPTH   = 4,  // vectors of LANES channels
    parameter  int LOW     = 3,  // the first of the bits that it keeps
    parameter  int WIDTH   = 5,
    localparam int ADDRESS = $clog2(DEPTH)
) (
    input  logic                   clk,
    input  logic                   put,
    input  logic [           23:0] place,      // in words
    input  logic [          511:0] word,
    input  logic                   read,
    input  logic [    ADDRESS-1:0] address,
    output logic [LANES*WIDTH-1:0] constants
);
  localparam int WORDS = (LANES + 3) / 4;

  logic [511:0] unused;
  assign unused = word;

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    logic write;
    assign write = put && 32'(place) % WORDS == i / 4;
    buffer_ram #(.WIDTH(WIDTH), .DEPTH(DEPTH)) u_ram (
        .clk, .write, .write_address(ADDRESS'(32'(place) / WORDS)),
        .write_data(word[i%4*128+LOW+:WIDTH]), .read, .read_address(address), .read_data(constants[i*WIDTH+:WIDTH])
    );
  end
endmodule
