"""The primitive operators, whose reference is Python."""

import math
import operator

import torch

from wick_tools.record import ALL, case, empty, in_order, ints, randn, special

LOWEST, HIGHEST = -(2**63), 2**63 - 1
WHOLE = [(7, 2), (-7, 2), (7, -2), (-7, -2), (6, 3), (-6, 3), (0, 5), (2, 2)]
MIXED = [(7.5, 2), (-7, 2.0), (1.0, 0.1), (-0.5, -4.0), (2, 2.0), (True, 2)]


def prim(name, reference, *arguments, **options):
    case(f"executorch_prim::{name}", *arguments, reference=reference, **options)


def refuses(name, *arguments, message, out=0):
    case(f"executorch_prim::{name}", *arguments, fails=message, torch_accepts=True, out=out)


for name in ("add", "sub", "mul", "truediv", "floordiv", "eq", "gt", "lt", "ge", "le"):
    for a, b in WHOLE + MIXED:
        prim(f"{name}.Scalar", getattr(operator, name), a, b, exact=True)
for name in ("eq", "gt", "lt", "ge", "le"):
    for a, b in [
        (True, False),
        (math.nan, 1),
        (HIGHEST, HIGHEST - 1),
        (2**53 + 1, 2.0**53),
        (2.0**63, HIGHEST),
    ]:
        prim(f"{name}.Scalar", getattr(operator, name), a, b)
for a, b in [(-0.0, 2), (0.0, -2), (-1.0, -2), (1.0, math.inf), (-1.0, math.inf)]:
    prim("floordiv.Scalar", operator.floordiv, a, b, exact=True)
for a, b in WHOLE:
    prim("mod.Scalar", operator.mod, a, b)
    prim("floordiv.int", lambda a, b: math.trunc(a / b), a, b)
    prim("mod.int", lambda a, b: int(math.fmod(a, b)), a, b)
for a, b in WHOLE + MIXED[:-1]:
    prim("sym_max.Scalar", torch.sym_max, a, b)
    prim("sym_min.Scalar", torch.sym_min, a, b)
prim("mod.Scalar", operator.mod, LOWEST, -1)
for name in ("floordiv.Scalar", "floordiv.int", "mod.Scalar", "mod.int"):
    refuses(name, 3, 0, message="cannot divide 3 by 0")
refuses("floordiv.Scalar", LOWEST, -1, message="cannot divide")
refuses("add.Scalar", HIGHEST, 1, message="overflows")
refuses("sub.Scalar", LOWEST, 1, message="overflows")
refuses("mul.Scalar", 2**32, 2**31, message="overflows")
refuses("neg.Scalar", LOWEST, message="overflows")

ROUNDINGS = {"ceil": math.ceil, "round": round, "trunc": math.trunc, "sym_int": int}
for name, reference in (ROUNDINGS | {"neg": operator.neg, "sym_float": float}).items():
    for a in (0.0, 0.5, 1.5, 2.5, -2.5, -0.2, 3, True, HIGHEST):
        prim(f"{name}.Scalar", reference, a, exact=True)
for name in ROUNDINGS:
    for a in (math.nan, math.inf, 2.0**63):
        refuses(f"{name}.Scalar", a, message="range of an integer")
for truth in (True, False):
    prim("sym_not.Scalar", operator.not_, truth)
    prim("sym_ite.Scalar", lambda c, a, b: a if c else b, truth, 1, 2.5)

for dim in (0, 1, -1):
    case("aten::sym_size.int", empty(2, 0, 4), dim, reference=torch.Tensor.size)
    case("aten::sym_stride.int", in_order(empty(2, 3, 4), 2, 0, 1), dim, reference=torch.Tensor.stride)
case("aten::sym_size.int", empty(2), 1, reference=torch.Tensor.size, out=0, fails="out of the range")
case("aten::sym_size.int", empty(), 0, reference=torch.Tensor.size, out=0, fails="rank")
for x in (empty(), empty(2, 0), empty(2, 3)):
    case("aten::sym_numel", x, reference=torch.numel)
case("aten::sym_storage_offset", empty(2), reference=torch.Tensor.storage_offset)
for order in [(0, 1, 2, 3), (0, 2, 3, 1), (3, 2, 1, 0)]:
    for shape in [(2, 2, 1, 2), (2, 1, 2, 2)]:
        for memory_format in (torch.contiguous_format, torch.channels_last, torch.channels_last_3d):
            x = in_order(empty(*shape), *order)
            case(
                "aten::sym_is_contiguous",
                x,
                memory_format,
                reference=lambda x, f: x.is_contiguous(memory_format=f),
            )
for dtype in ALL:
    case("aten::_local_scalar_dense", special(dtype)[-1], reference=torch.Tensor.item, exact=True)
case("aten::_local_scalar_dense", empty(0), reference=torch.Tensor.item, out=0, fails="no element")

for x, size in [(randn(2, 3), [3, -1]), (ints(), [1, 1]), (empty(0, 2), [2, 0])]:
    x = in_order(x, *range(x.dim()))
    prim("et_view.default", torch.Tensor.view, x, size, out_order=(0, 1))
prim("et_view.default", torch.Tensor.view, randn(2, 3), [4, -1], out=empty(4, 1), fails="cannot view 6")
prim("et_view.default", torch.Tensor.view, in_order(randn(2, 3), 1, 0), [6], out=empty(6), fails="dim orders")


def set_row(dest, src, index):
    dest[index] = src


prim("et_copy_index.tensor", set_row, in_order(randn(3, 2, 2), 0, 2, 1), randn(2, 2), 2)
prim("et_copy_index.tensor", set_row, ints(1), ints(), 0)
refuses("et_copy_index.tensor", empty(2), randn(), -1, message="row index -1", out=None)
refuses("et_copy_index.tensor", empty(2), randn(), 2, message="exported", out=None)
refuses("et_copy_index.tensor", empty(2), ints(), 0, message="dtype", out=None)


def scaled(size, rule):
    factor, offset, divisor, low, high = rule
    return min(max((size * factor + offset) // divisor, low), high)


for size in (0, 1, 8, 2**31 - 1):
    for rule in ([1, 1, 2, 0, 2**31 - 1], [-1, 4, 3, -9, 9], [2**31 - 1, -5, 1, -(2**31), 12]):
        case("wick::scaled_size.int", size, rule, reference=scaled)
case("wick::scaled_size.int", 3, [1, 0, 0, 0, 9], fails="cannot scale", torch_accepts=True, out=0)


def common(sizes, broadcasts, most):
    return torch.broadcast_shapes(*[(size,) for size in sizes])[0]


for sizes, broadcasts in [([5, 5], False), ([1, 5, 1], True), ([1, 0], True), ([1], True)]:
    case("wick::common_size.int", sizes, broadcasts, 5, reference=common)
for sizes, broadcasts, message in [
    ([1, 5], False, "1 and 5"),
    ([4, 5], True, "4 and 5"),
    ([6], True, "at most 5"),
]:
    case("wick::common_size.int", sizes, broadcasts, 5, fails=message, torch_accepts=True, out=0)
