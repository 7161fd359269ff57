// `kind` is one of cnn_pkg's five ACTIVATION_ constants.
wire legal = kind < 3'd5;
