// `s_count`: "at least one".
wire legal = !s_valid || s_count != '0;
