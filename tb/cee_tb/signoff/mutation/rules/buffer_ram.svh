// The header: "A read takes RAM_STAGES, and its data then holds". Before the first read there is none.
logic [2:1] read_q = '0;
always_ff @(posedge clk) read_q <= read_q | {read_q[1], read};
wire matters_read_data = read_q[2];
