// Constants that the DGCNN blocks share.
package dgcnn_pkg;
  // Register stages of each block. Raise one to add a stage: the buffers beside the block, the
  // result FIFO and the benches' cycle formula all follow. These values are the minimums.
  localparam int MAPPING_STAGES = 0;  // after the wait for the right-hand neighbours
  localparam int MAC_STAGES = 4;  // pair up, multiply, add, round
  localparam int SIGMOID_STAGES = 1;  // look up
  localparam int GATE_STAGES = 1;  // multiply; the last sum runs on into the next block
  localparam int LOGIT_STAGES = 2;  // accumulate, round

  // Flags that travel with each beat, and end up in the result's TUSER.
  localparam int FLAG_MISFRAMED = 0;
  localparam int FLAG_SATURATED = 1;
  localparam int FLAGS = 2;

  // Bits of a counter from 0 to count - 1.
  function automatic int index_width(input int count);
    index_width = count > 1 ? $clog2(count) : 1;
  endfunction

  // Beats between a value and its neighbour at this dilation.
  function automatic int reach(input int dilation, input int lanes);
    reach = (dilation + lanes - 1) / lanes;
  endfunction

  // Bytes of the weight image that follow the classifier's matrix: taps and biases.
  function automatic int scalar_bytes(input int layers, input int classes);
    scalar_bytes = 5 * layers + 2 * classes;
  endfunction
endpackage
