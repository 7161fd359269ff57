// `put_weights`: "at most one of these three". The other outputs say what the `rows` take.
wire legal = 2'(put_weights) + 2'(put_keys) + 2'(put_values) < 2'd2;
wire matters_columns = rows != '0;
wire matters_entry = rows != '0;
wire matters_transposed = rows != '0;
wire matters_by_column = rows != '0 && !transposed;
wire matters_by_row = rows != '0 && transposed;
