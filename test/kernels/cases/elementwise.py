"""Operators that compute each element on its own."""

import math

import torch

from wick_tools.record import (
    ALL,
    COMPLEX,
    FLOATS,
    INTS,
    REALS,
    WIDE_UINTS,
    bools,
    case,
    empty,
    in_order,
    ints,
    rand,
    randn,
    special,
    values,
)

F32, F64, F16, BF16 = FLOATS
U8, I8, I16, I32, I64 = INTS
C64, C128 = COMPLEX
BOOL = torch.bool
WIDE = (F32, F64)


def names(text):
    return [f"aten::{name}" for name in text.split()]


def column(tensor):
    return tensor[:, None]


def nonzero(tensor):
    return torch.where(tensor == 0, torch.ones_like(tensor), tensor)


def unary(text, dtypes, **options):
    for name in names(text):
        for dtype in dtypes:
            edges = [] if dtype.is_complex else [special(dtype)]
            case(name, torch.cat([randn(4, dtype=dtype), *edges]), **options)


def binary(text, dtypes, *, divides=False, **options):
    """Random pairs in each dtype, and all pairs of special values in float32 and int64."""
    for name in names(text):
        for dtype in dtypes:
            other = randn(3, dtype=dtype)
            case(name, randn(2, 3, dtype=dtype), nonzero(other) if divides else other, **options)
            if dtype == F32 or (dtype == I64 and not divides):
                case(name, column(special(dtype)), special(dtype), **options)


def with_scalar(text, pairs, *, first=False, **options):
    for name in names(text):
        for dtype, scalar in pairs:
            tensor = nonzero(randn(5, dtype=dtype))
            case(name, *((scalar, tensor) if first else (tensor, scalar)), **options)


NUMBERS = [(F32, 2), (F64, -0.3), (F16, 1.5), (I32, 2.5), (I8, -3), (U8, 3)]

# Promotion, broadcasting and layouts, which all of these operators share.
for a in (*ALL, C64):
    for b in (U8, I8, F16, F64, BOOL):
        case("aten::add.out", randn(2, dtype=a), randn(2, dtype=b))
    case("aten::mul.out", randn(2, dtype=a), randn(dtype=F64))
    case("aten::mul.out", randn(dtype=a), randn(2, dtype=I16))
case("aten::mul.out", values([200], U8), values([2], U8), out=empty(0, dtype=I32))
case("aten::mul.out", randn(2, 1, 3, 1), randn(2, 1, 2))
case("aten::mul.out", in_order(randn(2, 3, 2), 2, 0, 1), randn(3, 1), out_order=(1, 2, 0))
case("aten::mul.out", empty(2, 0), randn(2, 1))
case("aten::mul.out", randn(2), randn(2), out=empty(2, dtype=I32), fails="cannot be written to a int32")
case("aten::mul.Scalar_out", values([1e-3, 0.5], F16), 70000.0)
case("aten::lt.Tensor_out", randn(3), randn(3), out=empty(0, dtype=F16))
for dtype in WIDE_UINTS:
    case("aten::mul.out", special(dtype), special(dtype).flip(0))
    case("aten::eq.Tensor_out", special(dtype), special(dtype).flip(0))

# Sums and products.
binary("add.out mul.out", (*ALL, *COMPLEX))
binary("sub.out", (*REALS, *COMPLEX))
with_scalar("add.Scalar_out sub.Scalar_out rsub.Scalar_out mul.Scalar_out div.Scalar_out", NUMBERS)
for dtype, alpha in ((F32, -0.5), (F64, 3), (I8, 100), (I64, -2), (C64, 1.5)):
    for name in names("add.out sub.out"):
        case(name, randn(3, dtype=dtype), randn(3, dtype=dtype), alpha=alpha)
    case("aten::rsub.Scalar_out", randn(3, dtype=dtype), 4, alpha)
case("aten::add.out", bools(4), bools(4), alpha=False)
case("aten::add.out", ints(2), ints(2), alpha=0.5, fails="alpha is the float 0.5")
case("aten::sub.out", randn(2), bools(2), fails="cannot subtract with a bool")
unary("neg.out abs.out _neg_view_copy.out", (F32, F64, BF16, U8, I8, I64, C64))
unary("sign.out", (F32, F64, F16, U8, I64, BOOL))
case("aten::neg.out", bools(2), fails="dtype bool")

# Powers.
binary("pow.Tensor_Tensor_out", (F32, F64, BF16, U8, I8, I64, *COMPLEX))
with_scalar("pow.Scalar_out", NUMBERS, first=True)
for exponent in (0, 1, 2, 3, 0.5, -0.5, -1, -2, 2.5):
    case("aten::pow.Tensor_Scalar_out", special(), exponent)
    case("aten::pow.Tensor_Scalar_out", randn(2, dtype=C64), exponent)
    case("aten::pow.Tensor_Scalar_out", ints(3, dtype=I8), abs(exponent))
case("aten::pow.Tensor_Scalar_out", ints(2), -1, fails="negative power -1")

# Division.
binary("div.out", (F32, F64, F16, I32, BOOL, *COMPLEX), divides=True)
binary("floor_divide.out fmod.Tensor_out remainder.Tensor_out", (F32, F64, F16, U8, I8, I64), divides=True)
with_scalar("fmod.Scalar_out remainder.Scalar_out", NUMBERS)
with_scalar("remainder.Scalar_Tensor_out", NUMBERS, first=True)
for mode in (None, "trunc", "floor"):
    binary("div.out_mode", (F32, F64, F16, BF16, U8, I64), divides=True, rounding_mode=mode)
    with_scalar("div.Scalar_mode_out", NUMBERS, rounding_mode=mode)
    case("aten::div.out_mode", values([1.0, -1.0, 6.0]), values([0.1, 0.1, 0.2]), rounding_mode=mode)
case("aten::div.out_mode", values([7, 9], BF16), values([0.1, 0.3], BF16), rounding_mode="trunc")
case("aten::div.out_mode", randn(2), randn(2), rounding_mode="up", fails="rounding_mode is 'up'")
case("aten::div.out_mode", ints(2), values([1, 0]), rounding_mode="trunc", fails="by zero")
for name in names("floor_divide.out fmod.Tensor_out remainder.Tensor_out"):
    case(name, ints(2), values([1, 0]), fails="by zero")
# PyTorch itself traps on these, so they come from the definition, with wrapping.
LOWEST, MINUS_ONE = values([-(2**63)]), values([-1])
case("aten::floor_divide.out", LOWEST, MINUS_ONE, reference=lambda a, _: a)
case("aten::remainder.Tensor_out", LOWEST, MINUS_ONE, reference=lambda a, _: a * 0)
binary("gcd.out lcm.out", (U8, I8, I32))
for dtype, factor in ((I8, 101), (I32, 2**30 + 1), (I64, 2**62 + 1)):
    case("aten::lcm.out", values([2, -3, 0], dtype), values([factor], dtype))

# Rounding.
unary("ceil.out floor.out trunc.out round.out", (*WIDE, F16, I64), exact=True)
case("aten::round.out", values([0.5, 1.5, 2.5, -0.5, -1.5, 8388609.0]), exact=True)
for decimals in (0, 1, -2):
    for dtype in (*WIDE, BF16):
        case("aten::round.decimals_out", randn(4, scale=123.4, dtype=dtype), decimals=decimals)

# Functions of real and complex numbers.
unary(
    "sqrt.out rsqrt.out reciprocal.out exp.out exp2.out expm1.out log.out log2.out log10.out log1p.out "
    "sin.out cos.out tan.out asin.out acos.out atan.out sinh.out cosh.out tanh.out asinh.out acosh.out "
    "atanh.out sigmoid.out angle.out",
    (*WIDE, BF16, I8, *COMPLEX),
)
for name in names("expm1.out log1p.out"):
    case(name, randn(3, scale=1e-12, dtype=C128), rtol=1e-12, atol=0, why="small results must be accurate")
for name in names("sin.out cos.out"):
    case(name, values([1e4, -3e5, 1e10, 1.0, 3e38]))
binary("atan2.out", (*WIDE, F16, I32))
binary("hypot.out", (*WIDE, F16))

# Special functions.
unary("erf.out erfc.out erfinv.out lgamma.out digamma.out", (*WIDE, BF16, I8))
for dtype in WIDE:
    case("aten::erfinv.out", values([1e-30, 1e-5, 0.3, -0.6, 0.9, 0.999999], dtype))
    for name in names("lgamma.out digamma.out"):
        case(name, values([1e-30, 14.9, 15.1, 200, 1e20, -14.3, -15.7, -300.25], dtype))
    case("aten::i0.out", values([0, -0.5, 3, 8, 24.9, -25.1, 80, math.nan], dtype))
    for n in (0, 1, 2, 5):
        case("aten::polygamma.out", n, values([0, 0.1, 1, 7.5, 40, 1e6, -0.25, -6.95, -3, math.nan], dtype))
    for name in names("igamma.out igammac.out"):
        grid = values([-1, 0, 0.01, 1, 4.5, 60, math.inf], dtype)
        case(name, column(grid), grid)
for name in names("igamma.out igammac.out"):
    for a in (9e4, 1e6, 1e12):
        case(name, values(a, F64), a + values([-2, 0, 0.1, 1], F64) * math.sqrt(a))
case("aten::polygamma.out", -1, randn(2), fails="n is -1")

# Parts of numbers.
binary("complex.out", (F32, F64))
for dtype in WIDE:
    case("aten::polar.out", randn(2, 3, dtype=dtype), randn(3, dtype=dtype))
unary("_conj_physical.out", (F32, I32, *COMPLEX))
unary("_conj_copy.out", COMPLEX)
binary("copysign.out nextafter.out", FLOATS, exact=True)
with_scalar("copysign.Scalar_out", [(F32, -0.0), (I32, 2)])
for dtype in (F16, BF16):
    case("aten::nextafter.out", column(special(dtype)), special(dtype)[:4], exact=True)
for a, b in ((F32, I32), (F32, F32), (F64, I64), (F16, F16), (I32, I32), (C64, F32)):
    case("aten::ldexp.out", randn(3, dtype=a), randn(3, dtype=b))
case("aten::ldexp.out", values([1e-30, 0.0]), values([150, 200]))
unary("frexp.Tensor_out", FLOATS, exact=True)

# Truth values.
ORDERINGS = "lt.{0} le.{0} gt.{0} ge.{0} eq.{0} ne.{0}"
binary(ORDERINGS.format("Tensor_out"), (F32, F64, U8, I64, BOOL))
with_scalar(ORDERINGS.format("Scalar_out"), [*NUMBERS, (BOOL, True)])
case("aten::eq.Scalar_out", values([0.1, 0.2], F16), 0.1)
for name in names("eq.Tensor_out ne.Tensor_out"):
    case(name, values([1 + 2j, 1 + 3j, 2j]), values([1 + 2j]))
case("aten::lt.Tensor_out", randn(2, dtype=C64), randn(2), fails="dtype complex64")
unary("isnan.out isinf.out signbit.out", (*WIDE, F16, I64, BOOL))
for name in names("isnan.out isinf.out"):
    case(name, values([complex(1, math.nan), complex(math.inf, 0), 1j]))
for name in names("allclose.out allclose.Tensor"):
    for other, equal_nan in ((1.05, True), (1.05, False), (1.2, True), (math.inf, True)):
        arguments = (values([1, math.nan]), values([other, math.nan]), 0.1, 0.0, equal_nan, False)
        case(name, *arguments, reference=lambda *given: values([torch.allclose(*given[:5])]))

# Logic and bits.
binary("logical_and.out logical_or.out logical_xor.out", (BOOL, F32, I8, C64))
case("aten::logical_and.out", values([256, 0, 1]), values([0.25, 1, 0]))
unary("logical_not.out", (BOOL, F32, F16, I64, C64))
unary("bitwise_not.out", (BOOL, *INTS))
for kind in ("and", "or", "xor"):
    binary(f"bitwise_{kind}.Tensor_out", (BOOL, U8, I8, I32))
    with_scalar(f"bitwise_{kind}.Scalar_out", [(BOOL, True), (BOOL, 6), (I8, -3)])
    with_scalar(f"bitwise_{kind}.Scalar_Tensor_out", [(I64, 5)], first=True)
case("aten::bitwise_and.Tensor_out", randn(2), ints(2), fails="dtype float32")
for side in ("left", "right"):
    for dtype in INTS:
        counts = values([0, 3, 7, 8, 31, 63, 64, -1]).to(dtype)
        case(f"aten::bitwise_{side}_shift.Tensor_out", column(values([5, -77]).to(dtype)), counts)
    binary(f"__{side[0]}shift__.Tensor_out", [I32])
    with_scalar(f"bitwise_{side}_shift.Tensor_Scalar_out __{side[0]}shift__.Scalar_out", [(I16, 2)])
    with_scalar(f"bitwise_{side}_shift.Scalar_Tensor_out", [(U8, 100)], first=True)

# Selection.
binary("maximum.out minimum.out fmax.out fmin.out", (*WIDE, F16, U8, I64, BOOL))
for dtype in (*ALL, *COMPLEX):
    case("aten::where.self_out", bools(3, 1), randn(3, 2, dtype=dtype), randn(2, dtype=dtype))
    case("aten::masked_fill.Scalar_out", randn(2, 3, dtype=dtype), bools(3), 2.5)
case("aten::where.self_out", bools(9), special(), ints())
case("aten::where.self_out", values(True), ints(2, dtype=U8), ints(2, dtype=I8))
case("aten::where.self_out", randn(2), randn(2), randn(2), fails="condition has dtype float32")
case("aten::masked_fill.Scalar_out", randn(4), bools(4), -math.inf)
case("aten::masked_fill.Scalar_out", ints(2, dtype=I8), bools(2), 300, fails="int8 cannot hold")
case("aten::masked_fill.Scalar_out", randn(2), ints(2), 1, fails="mask has dtype int64")
for low, high in ((-1, 1), (None, 0.5), (0, None), (2, 1), (math.nan, 1), (None, math.nan)):
    for dtype in (F32, F64, BF16, I8):
        case("aten::clamp.out", special(dtype), low, high)
for dtype in (*WIDE, I32):
    x, low, high = randn(2, 3, dtype=dtype), randn(3, dtype=dtype), randn(2, 1, dtype=dtype)
    for bounds in ((low, high), (low, None), (None, high.double())):
        case("aten::clamp.Tensor_out", x, *bounds)
case("aten::clamp.Tensor_out", special(), special().roll(1), special().roll(2))
case("aten::clamp.out", randn(2), fails="both None")
for dtype in (U8, I8):
    case("aten::clamp.out", special(dtype), -300, 300)
    case("aten::clamp.out", special(dtype), -1, 5)
    case("aten::clamp.out", special(dtype), 300, fails="min is 300")
    case("aten::clamp.out", special(dtype), None, -300, fails="max is -300")
unary("hardtanh.out", (*FLOATS, I8, I64), min_val=-1.5, max_val=0.75)

# Activations.
unary("relu.out", REALS)
unary("leaky_relu.out", FLOATS, negative_slope=0.2)
unary("elu.out", FLOATS, alpha=1.5, scale=2, input_scale=0.5)
unary("logit.out", (*WIDE, I8))
unary("logit.out", WIDE, eps=0.1)
for dtype in FLOATS:
    for approximate in ("none", "tanh"):
        case("aten::gelu.out", randn(9, scale=2, dtype=dtype), approximate=approximate)
    case("aten::glu.out", randn(2, 4, 3, dtype=dtype), 1)
case("aten::gelu.out", randn(2), approximate="fast", fails="approximate is 'fast'")
case("aten::gelu.out", ints(2), fails="dtype int64")
case("aten::glu.out", randn(3, 2))
case("aten::glu.out", empty(2, 0))
case("aten::glu.out", randn(2, 3), fails="cannot halve dimension 1")

# In place.
for name in names("add_.Tensor sub_.Tensor mul_.Tensor div_.Tensor"):
    case(name, randn(2, 3, dtype=F16), rand(3, low=1, high=2))
    case(name, randn(3), randn(2, 3), fails="cannot replace an operand")
    case(name, ints(3), randn(3), fails="cannot be written")
for name in names("relu_ sigmoid_ tanh_ hardtanh_"):
    case(name, randn(2, 3))
case("aten::clamp_", randn(2, 3), 0, 0.5)
case("aten::masked_fill_.Scalar", randn(2, 3), bools(3), 7)
