// The CNN engine's parameters and the size of its memory, for the harnesses to declare and to pass on.
`define CNN_PARAMETERS \
    parameter int VEC_SIZE = 16, CU_NUM = 32, WEIGHT_DEPTH = 2048, INPUT_DEPTH = 8192, OPERAND_DEPTH = 2048, \
    parameter int MEMORY_WORDS = 1024

`define CNN_OVERRIDES \
    .VEC_SIZE(VEC_SIZE), .CU_NUM(CU_NUM), \
    .WEIGHT_DEPTH(WEIGHT_DEPTH), .INPUT_DEPTH(INPUT_DEPTH), .OPERAND_DEPTH(OPERAND_DEPTH)
