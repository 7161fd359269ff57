// The header: a step's data comes "after INPUT_STAGES". `depthwise` holds for a pass, and `beats` come only with it.
// `s_part` is a vector of the beat.
logic [5:1] valid_q = '0;
logic depthwise_q;
always_ff @(posedge clk) {valid_q, depthwise_q} <= {valid_q[4:1], s_valid, depthwise};
wire legal = (valid_q == '0 || depthwise == depthwise_q) && (!s_valid || s_part < CU_NUM / VEC_SIZE);
wire matters_vector = valid_q[5];
wire matters_beats = valid_q[5] && depthwise;
