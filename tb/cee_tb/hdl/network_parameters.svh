// The pipeline's parameters, for the harnesses to declare and to pass on.
`define NETWORK_PARAMETERS \
    parameter int LENGTH = 1, LANES = 1, LAYERS = 1, CLASSES = 1, \
    parameter logic [LAYERS*8-1:0] DILATIONS = 1, \
    parameter int GATE = 0, DATA_FRAC = 8, WEIGHT_FRAC = 6, FC_FRAC = 10

`define NETWORK_OVERRIDES \
    .LENGTH(LENGTH), .LANES(LANES), .LAYERS(LAYERS), .CLASSES(CLASSES), .DILATIONS(DILATIONS), \
    .GATE(GATE), .DATA_FRAC(DATA_FRAC), .WEIGHT_FRAC(WEIGHT_FRAC), .FC_FRAC(FC_FRAC)
