"""The forms of a case, on the simplest operators."""

import torch

from wick_tools.record import ALL, case, empty, in_order, ints, randn, special

case("aten::add.out", randn(2, 3), ints(3, dtype=torch.int8), alpha=2)
case("aten::add.out", randn(2, 3, 2, 2), randn(3, 1, 2))
case("aten::add.out", in_order(randn(2, 3), 1, 0), randn(), out_order=(1, 0))
case("aten::add.out", randn(2), randn(2), out=empty(0, dtype=torch.float64))
case("aten::add.out", empty(0, 3), randn(3))
case("aten::add.out", randn(2), randn(3), fails="broadcast")
for dtype in ALL:
    case("aten::mul.out", special(dtype), special(dtype).flip(0), exact=True)
