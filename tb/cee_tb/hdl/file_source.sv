// Plays a file as a valid/ready stream, idling at random. Each beat's top byte comes first in the file.
module file_source #(
    parameter     FILE  = "",
    parameter int WIDTH = 8,
    parameter int BEATS = 1    // between `last`s
) (
    input  logic             clk,
    input  logic             rst,
    input  logic             play,   // the file is opened when this rises
    input  logic             idle,
    output logic             valid,
    input  logic             ready,
    output logic             last,
    output logic [WIDTH-1:0] data
);
  int file = 0, beat = 0, bytes;
  logic [WIDTH-1:0] next;

  always @(posedge clk)
    if (rst || !play) begin
      if (file != 0) $fclose(file);
      file = 0;
      beat = 0;
      valid <= 1'b0;
    end else if (!valid || ready) begin
      if (file == 0) file = $fopen(FILE, "rb");
      bytes = 0;
      if (!idle) bytes = $fread(next, file);
      valid <= bytes != 0;
      if (bytes != 0) begin
        data <= next;
        last <= beat == BEATS - 1;
        beat = (beat + 1) % BEATS;
      end
    end
endmodule
