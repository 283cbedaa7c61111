WICK_OP(kFusedConv2dOut)
WICK_OP(kFusedLinear4BitOut)
WICK_OP(kFusedLinearOut)
WICK_OP(kFusedSeparableOut)
