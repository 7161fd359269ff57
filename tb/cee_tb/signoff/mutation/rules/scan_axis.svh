// `outputs`: "at least one". It is read in the reset cycle too, so the last cycle's value counts.
logic none_q;
always_ff @(posedge clk) none_q <= outputs == '0;
wire legal = !none_q;
