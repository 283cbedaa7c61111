"""Matrix products. linear_test.cc has the sizes that take several blocks."""

import torch
from _quarters import quarters

from wick_tools.record import COMPLEX, INTS, REALS, bools, case, ints, randn, values

NAN = float("nan")


# The shapes of the factors and of the result.
PLAIN = {
    "dot": [(5,), (5,)],
    "mv": [(3, 5), (5,)],
    "mm": [(5, 3), (3, 4)],
    "bmm": [(2, 2, 3), (2, 3, 2)],
}
ADDING = {
    "addmv": [(3, 5), (5,), (3,)],
    "addmm": [(5, 3), (3, 4), (5, 4)],
    "baddbmm": [(2, 2, 3), (2, 3, 2), (2, 2, 2)],
    "addbmm": [(2, 2, 3), (2, 3, 2), (2, 2)],
}

for dtype in (*REALS, *COMPLEX):
    for name, shapes in PLAIN.items():
        case(f"aten::{name}.out", *(quarters(*shape, dtype=dtype) for shape in shapes))
    for name, (a, b, result) in ADDING.items():
        operands = [quarters(*shape, dtype=dtype) for shape in (result, a, b)]
        case(f"aten::{name}.out", *operands, beta=2, alpha=3)
    case("aten::linear.out", *(quarters(*shape, dtype=dtype) for shape in [(2, 3), (4, 3), (4,)]))

for name, (a, b, result) in ADDING.items():
    name = f"aten::{name}.out"
    for shape in sorted({result, (), (1,), result[-1:], (*result[:-1], 1)}):
        case(name, randn(*shape), randn(*a), randn(*b))
    case(name, randn(*result), randn(*a), randn(*b), beta=0.5, alpha=-1.5)
    case(name, torch.full(result, NAN), randn(*a), randn(*b), beta=0)
    case(name, randn(*result), randn(*a), randn(*b), alpha=0)
    case(name, randn(7), randn(*a), randn(*b), fails="broadcast")
    case(name, randn(*result, dtype=torch.double), randn(*a), randn(*b), fails="dtype")

# Without terms, rows, columns or batches.
case("aten::dot.out", randn(0), randn(0))
case("aten::mv.out", randn(2, 0), randn(0))
for m, k, n in [(2, 0, 3), (6, 0, 1), (0, 2, 3), (2, 3, 0)]:
    case("aten::mm.out", randn(m, k), randn(k, n))
    case("aten::addmm.out", randn(n), randn(m, k), randn(k, n))
    case("aten::addmm.out", randn(n), randn(m, k), randn(k, n), beta=2)
    case("aten::linear.out", randn(m, k), randn(n, k), randn(n))
case("aten::bmm.out", randn(0, 2, 3), randn(0, 3, 2))
case("aten::addbmm.out", randn(2, 2), randn(0, 2, 3), randn(0, 3, 2), beta=2)

case("aten::mm.out", values([[NAN, 1.0], [float("inf"), 1.0]]), values([[0.0, 1.0], [1.0, -1.0]]))
for dtype in INTS:
    top = torch.iinfo(dtype).max
    case("aten::mm.out", values([[top, top]], dtype=dtype), values([[top], [3]], dtype=dtype))
# A sum kept in half would stop growing at 2048.
case("aten::dot.out", values([2048.0] + [1.0] * 8, dtype=torch.half), torch.ones(9, dtype=torch.half))
case("aten::_int_mm.out", *(ints(*s, low=-128, high=127, dtype=torch.int8) for s in [(5, 8), (8, 3)]))

for shapes in [
    [(3,), (4, 3)],
    [(2, 3, 3), (4, 3), (4,)],
    [(2, 1, 2, 3), (1, 3), (1,)],
    [(2, 3), (4, 3), (2, 4)],
    [(2, 3), (4, 3), ()],
    [(2, 3), (3,)],
]:
    case("aten::linear.out", *(randn(*shape) for shape in shapes))

case("aten::mm.out", randn(2, 3), randn(4, 2), fails="3 columns against 4 rows")
case("aten::mm.out", randn(2, 3), randn(3), fails="second factor")
case("aten::mm.out", randn(2, 2), randn(2, 2, dtype=torch.double), fails="dtype")
case("aten::mm.out", bools(2, 2), bools(2, 2), fails="bool")
case("aten::bmm.out", randn(2, 2, 2), randn(3, 2, 2), fails="batch sizes differ")
case("aten::_int_mm.out", randn(2, 2), randn(2, 2), fails="int8")
case("aten::linear.out", randn(2, 3), randn(4, 2), fails="3 features")

BILINEAR = ([1, 3], [0], [1, 2], [2, 3])
for dtype in (torch.float32, torch.float64, torch.half, torch.int32, torch.complex64):
    case("aten::_trilinear.out", *(quarters(*s, dtype=dtype) for s in [(5, 2), (4, 2, 3), (5, 3)]), *BILINEAR)
case("aten::_trilinear.out", randn(0, 2), randn(4, 2, 3), randn(0, 3), *BILINEAR)
case("aten::_trilinear.out", randn(2, 2), randn(4, 2, 3), randn(2, 4), *BILINEAR, fails="input2")
case(
    "aten::_trilinear.out",
    randn(2),
    randn(2),
    randn(2),
    [],
    [],
    [],
    [0],
    0,
    fails="bilinear",
    torch_accepts=True,
)
