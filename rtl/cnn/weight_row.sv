// One output channel's weights. A write changes some columns of the row that was written last, and stores all of it
// two cycles later.
module weight_row #(
    parameter  int VEC_SIZE = 4,
    parameter  int DEPTH    = 8,
    localparam int ADDRESS  = $clog2(DEPTH)
) (
    input  logic                  clk,
    input  logic                  write,
    input  logic [  VEC_SIZE-1:0] columns,
    input  logic                  transposed,   // all those columns take `one`
    input  logic [           7:0] one,
    input  logic [VEC_SIZE*8-1:0] all,
    input  logic [   ADDRESS-1:0] write_entry,  // a cycle after the rest
    input  logic [   ADDRESS-1:0] read_entry,
    output logic [VEC_SIZE*8-1:0] weights       // RAM_STAGES later
);
  logic [VEC_SIZE*8-1:0] row_q;
  logic write_q;

  always_ff @(posedge clk) begin
    write_q <= write;
    if (write) for (int i = 0; i < VEC_SIZE; i++) if (columns[i]) row_q[i*8+:8] <= transposed ? one : all[i*8+:8];
  end

  buffer_ram #(.WIDTH(VEC_SIZE * 8), .DEPTH(DEPTH)) u_ram (
      .clk, .write(write_q), .write_address(write_entry), .write_data(row_q),
      .read(1'b1), .read_address(read_entry), .read_data(weights)
  );
endmodule
