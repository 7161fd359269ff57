// The values of a GATE parameter. gate.sv gives each one's formula.
package gate_pkg;
  localparam int HIGHWAY = 0;
  localparam int INPUT = 1;
  localparam int GLU = 2;
endpackage
