WICK_OP(kAddOut)
WICK_OP(kAddScalarOut)
WICK_OP(kMulOut)
WICK_OP(kMulScalarOut)
