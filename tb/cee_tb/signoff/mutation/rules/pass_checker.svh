// The header: "its outputs follow the descriptor by three cycles". The sizes "hold if it is legal".
logic [490:0] descriptor_q;
logic [1:0] steady_q = '0;
wire steady = begun && descriptor == descriptor_q;
always_ff @(posedge clk) begin
  descriptor_q <= descriptor;
  steady_q <= {steady_q[0], steady};
end
wire matters_legal = &steady_q;
wire matters_row_words = matters_legal && legal_port;
wire matters_parameter_words = matters_legal && legal_port;
