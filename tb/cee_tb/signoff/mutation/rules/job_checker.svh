// The header: `launch` says when the ranges are good. `start`: "the inputs below hold steady from here on".
wire matters_read_word = launch;
wire matters_read_count = launch;
wire matters_write_word = launch;
wire matters_write_count = launch;

wire [225:0] job = {loading, weights_loaded, weights_address, input_address, output_address, tokens};
logic [225:0] job_q;
logic [2:0] checking_q;
always_ff @(posedge clk) begin
  job_q <= job;
  checking_q <= rst ? '0 : {checking_q[1:0], start};
end
wire legal = checking_q == '0 || job == job_q;
