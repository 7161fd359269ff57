// The sigmoid of LANES int16 values, in 256ths (0 to 256), from a 256-entry table over [0, 4).
// Negative inputs fold onto it, since T(-1-k) = 256 - T(k). Beyond +-4 the result is constant.
// Latency STAGES. One table in LUTs for each lane, and no multiplier.
module sigmoid_lut #(
    parameter int LANES     = 4,  // values in a beat
    parameter int DATA_FRAC = 8,  // fraction bits of the input, 6 to 12
    parameter int STAGES    = 1   // registers after the table
) (
    input  logic                clk,
    input  logic [LANES*16-1:0] values,
    output logic [ LANES*9-1:0] sigmoids
);
  localparam logic [15:0] FOUR = 16'(4 << DATA_FRAC);

  // T(k) = nearest integer to 256 / (1 + exp(-(k + 0.5) / 64)) for k from 0 to 255.
  // A concatenation starts at the top, so T(k) is byte 255 - k.
  localparam logic [256*8-1:0] TABLE = {
    8'd128, 8'd129, 8'd130, 8'd131, 8'd132, 8'd133, 8'd134, 8'd135,
    8'd136, 8'd137, 8'd138, 8'd139, 8'd140, 8'd141, 8'd142, 8'd143,
    8'd144, 8'd145, 8'd146, 8'd147, 8'd148, 8'd149, 8'd150, 8'd151,
    8'd152, 8'd153, 8'd154, 8'd155, 8'd156, 8'd157, 8'd158, 8'd159,
    8'd160, 8'd161, 8'd162, 8'd163, 8'd164, 8'd164, 8'd165, 8'd166,
    8'd167, 8'd168, 8'd169, 8'd170, 8'd171, 8'd172, 8'd173, 8'd173,
    8'd174, 8'd175, 8'd176, 8'd177, 8'd178, 8'd179, 8'd179, 8'd180,
    8'd181, 8'd182, 8'd183, 8'd184, 8'd184, 8'd185, 8'd186, 8'd187,
    8'd188, 8'd188, 8'd189, 8'd190, 8'd191, 8'd191, 8'd192, 8'd193,
    8'd194, 8'd194, 8'd195, 8'd196, 8'd197, 8'd197, 8'd198, 8'd199,
    8'd199, 8'd200, 8'd201, 8'd201, 8'd202, 8'd203, 8'd203, 8'd204,
    8'd205, 8'd205, 8'd206, 8'd207, 8'd207, 8'd208, 8'd208, 8'd209,
    8'd210, 8'd210, 8'd211, 8'd211, 8'd212, 8'd212, 8'd213, 8'd214,
    8'd214, 8'd215, 8'd215, 8'd216, 8'd216, 8'd217, 8'd217, 8'd218,
    8'd218, 8'd219, 8'd219, 8'd220, 8'd220, 8'd221, 8'd221, 8'd222,
    8'd222, 8'd223, 8'd223, 8'd224, 8'd224, 8'd224, 8'd225, 8'd225,
    8'd226, 8'd226, 8'd227, 8'd227, 8'd227, 8'd228, 8'd228, 8'd228,
    8'd229, 8'd229, 8'd230, 8'd230, 8'd230, 8'd231, 8'd231, 8'd231,
    8'd232, 8'd232, 8'd232, 8'd233, 8'd233, 8'd233, 8'd234, 8'd234,
    8'd234, 8'd235, 8'd235, 8'd235, 8'd236, 8'd236, 8'd236, 8'd236,
    8'd237, 8'd237, 8'd237, 8'd238, 8'd238, 8'd238, 8'd238, 8'd239,
    8'd239, 8'd239, 8'd239, 8'd240, 8'd240, 8'd240, 8'd240, 8'd241,
    8'd241, 8'd241, 8'd241, 8'd241, 8'd242, 8'd242, 8'd242, 8'd242,
    8'd242, 8'd243, 8'd243, 8'd243, 8'd243, 8'd243, 8'd244, 8'd244,
    8'd244, 8'd244, 8'd244, 8'd244, 8'd245, 8'd245, 8'd245, 8'd245,
    8'd245, 8'd245, 8'd246, 8'd246, 8'd246, 8'd246, 8'd246, 8'd246,
    8'd247, 8'd247, 8'd247, 8'd247, 8'd247, 8'd247, 8'd247, 8'd247,
    8'd248, 8'd248, 8'd248, 8'd248, 8'd248, 8'd248, 8'd248, 8'd248,
    8'd249, 8'd249, 8'd249, 8'd249, 8'd249, 8'd249, 8'd249, 8'd249,
    8'd249, 8'd250, 8'd250, 8'd250, 8'd250, 8'd250, 8'd250, 8'd250,
    8'd250, 8'd250, 8'd250, 8'd250, 8'd251, 8'd251, 8'd251, 8'd251,
    8'd251, 8'd251, 8'd251, 8'd251, 8'd251, 8'd251, 8'd251, 8'd251
  };
  localparam logic [7:0] LAST_ENTRY = TABLE[7:0];

  // T(-1-k) = 256 - T(k), worked out at elaboration to keep a subtractor off the path. In eight bits
  // 256 - t is ~t + 1, and since no entry is 0, no carry passes from one byte to the next.
  localparam logic [256*8-1:0] NEGATIVE_TABLE = ~TABLE + {256{8'd1}};
  localparam logic [512*8-1:0] ROM = {NEGATIVE_TABLE, TABLE};

  if (DATA_FRAC < 6 || DATA_FRAC > 12) begin : g_bad_data_frac
    $error("sigmoid_lut: DATA_FRAC must be 6 to 12");
  end

  for (genvar i = 0; i < LANES; i++) begin : g_lane
    logic [15:0] value, folded;
    logic negative;
    assign value = values[i*16+:16];
    assign negative = value[15];
    assign folded = value ^ {16{negative}};  // -1 - value, if it is negative

    // k has two integer and six fraction bits. In eight bits 255 - k is ~k.
    logic [7:0] k;
    logic [8:0] address, sigmoid;
    assign k = folded[DATA_FRAC-6+:8];
    assign address = {negative, ~k};
    assign sigmoid = folded < FOUR ? {1'b0, ROM[{address, 3'd0}+:8]}  // from -4 to just below 4
                   : value == FOUR ? {1'b0, LAST_ENTRY}
                   : {!negative, 8'd0};  // 256 above 4, and 0 below -4
    delay_line #(.WIDTH(9), .DEPTH(STAGES)) u_output (.clk, .rst(1'b0), .d(sigmoid), .q(sigmoids[i*9+:9]));
  end
endmodule
