WICK_OP(kFftC2cOut)
WICK_OP(kFftC2rOut)
WICK_OP(kFftR2cOut)
