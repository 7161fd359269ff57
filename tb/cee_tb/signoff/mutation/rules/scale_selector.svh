// The header: "Latency 2". `addend` is one of cnn_pkg's three ADDEND_ constants.
logic [2:1] valid_q = '0;
always_ff @(posedge clk) valid_q <= {valid_q[1], s_valid};
wire matters_m_factors = valid_q[2];
wire matters_m_shifts = valid_q[2];
wire matters_m_addends = valid_q[2];
wire legal = addend != 2'd3;
