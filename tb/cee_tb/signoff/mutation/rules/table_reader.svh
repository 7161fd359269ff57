// The header: the outputs come "after TABLE_STAGES".
logic [4:1] valid_q = '0;
always_ff @(posedge clk) valid_q <= {valid_q[3:1], s_valid};
wire matters_m_lines = valid_q[4];
wire matters_m_distances = valid_q[4];
