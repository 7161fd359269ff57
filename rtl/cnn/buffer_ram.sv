// A RAM with one port to write and one to read. A read takes RAM_STAGES, and its data then holds until the next.
// Reading an address while it is written gives nothing defined.
module buffer_ram #(
    parameter  int WIDTH   = 8,
    parameter  int DEPTH   = 4,  // a power of two from 2
    localparam int ADDRESS = $clog2(DEPTH)
) (
    input  logic               clk,
    input  logic               write,
    input  logic [ADDRESS-1:0] write_address,
    input  logic [  WIDTH-1:0] write_data,
    input  logic               read,
    input  logic [ADDRESS-1:0] read_address,
    output logic [  WIDTH-1:0] read_data
);
  (* no_rw_check *) logic [WIDTH-1:0] ram[DEPTH];
  logic [WIDTH-1:0] word_q;
  logic read_q;

  always_ff @(posedge clk) begin
    if (read_q) read_data <= word_q;  // a block RAM's own output is too slow for any logic
    read_q <= read;
    if (read) word_q <= ram[read_address];
    if (write) ram[write_address] <= write_data;
  end
endmodule
