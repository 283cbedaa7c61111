"""Operators that make tensors. The distributions of the random ones are tested in random_test.cc."""

import math

import torch

from wick_tools.record import ALL, FLOATS, REALS, case, empty, ints, rand, randn, special, values

for dtype in (*ALL, torch.complex64):
    case("aten::full.out", [2, 3], 2.5, dtype=dtype)
    case("aten::scalar_tensor.out", 3, dtype=dtype)
    case("aten::ones.out", [2, 1, 2], dtype=dtype)
    case("aten::zeros.out", [3], dtype=dtype)
    case("aten::fill.Scalar_out", empty(2, 2, dtype=dtype), True)
    case("aten::eye.m_out", 2, 3, dtype=dtype)
case("aten::full.out", [], -math.inf)
case("aten::full.out", [0, 2], 1)
case("aten::full.out", [2], 2**63 - 1)
case("aten::full.out", [2], -0.0, exact=True)
case("aten::full.out", [-1], 1, out=empty(1), fails="impossible")
case("aten::full.out", [2**62, 4], 1, out=empty(1, 1), fails="impossible")
case("aten::full_like.out", ints(2, 3, 2), 1.5, dtype=torch.half)
case("aten::ones_like.out", ints(2, 3))
case("aten::zeros_like.out", randn(2, 3), dtype=torch.bool)
case("aten::zero.out", special())
case("aten::empty.out", [2, 3], shape_only=True)
case("aten::empty_like.out", randn(2, 3), shape_only=True)
case("aten::empty_strided.out", [2, 3], [1, 2], shape_only=True)
case("aten::new_empty_strided.out", ints(1), [2, 3], [1, 2], shape_only=True)
case("aten::empty_permuted.out", [2, 3], [1, 0], shape_only=True)
case("dim_order_ops::_empty_dim_order.out", [2, 3], None, reference=lambda s, _: empty(*s), shape_only=True)
for size in (0, 1, 3):
    case("aten::eye.out", size)
case("aten::eye.m_out", 4, 2)
case("aten::eye.m_out", 2, -1, out=empty(2, 2), fails="impossible")

for dtype in REALS:
    case("aten::arange.out", 5, dtype=dtype)
    case("aten::arange.start_out", 20, 3, -4, dtype=dtype)
    case("aten::linspace.out", 1.5, 20, 7, dtype=dtype)
    case("aten::logspace.out", 0, 6, 4, 2.0, dtype=dtype)
for arguments in [
    (0, 1, 0.1),
    (-1.5, 2.2, 0.7),
    (3, 3, 1),
    (2**62, 2**62 + 3, 2),
    (0, 300, 1),
    (False, True, 1),
]:
    case("aten::arange.start_out", *arguments)
case("aten::arange.start_out", 0.5, 5.7, 2, dtype=torch.int32)
case("aten::arange.start_out", 0.5, 5.7, 2, dtype=torch.int64)
case("aten::arange.start_out", -1.5, 3, 1.5, dtype=torch.int64)
case("aten::arange.out", 2.5)
for arguments in [(0, 3, 0), (3, 0, 1), (0, 3, -1), (0, math.inf, 1), (0, 1, math.nan), (0.0, 0.0, 0.0)]:
    case("aten::arange.start_out", *arguments, out=empty(3), fails="no range")
case("aten::arange.out", 3, out=empty(3, dtype=torch.bool), fails="dtype bool")
for steps in (0, 1, 2, 50):
    case("aten::linspace.out", 3, -2, steps)
case("aten::linspace.out", 0, 1, -1, out=empty(1), fails="impossible")
for name in ("aten::tril_indices.out", "aten::triu_indices.out"):
    for rows, columns in [(3, 4), (4, 2), (0, 3), (2, 0)]:
        for offset in (0, 1, -1, 3, -3, 9, -9):
            case(name, rows, columns, offset)
    case(name, 2, 2, dtype=torch.int32)
    case(name, -1, 2, out=ints(2, 1), fails="no matrix")

# What is certain about the random operators.
for dtype in FLOATS:
    case("aten::rand.out", [2, 3], dtype=dtype, shape_only=True)
    case("aten::randn.out", [0, 3], dtype=dtype)
    case("aten::native_dropout.out", special(dtype), 0.0, True)
    case("aten::bernoulli.out", values([[0, 1, 1], [1, 0, 0]], dtype))
    case("aten::normal.Tensor_float_out", randn(2, 3, dtype=dtype), 0.0)
case("aten::rand.out", [2], out=ints(2), fails="dtype int64")
case("aten::rand_like.out", randn(2, 3), shape_only=True)
case("aten::randn_like.out", randn(2, dtype=torch.complex64), shape_only=True)
case("aten::uniform.out", randn(3), 2.0, 2.0)
case("aten::uniform.out", randn(3), 2.0, 1.0, fails="no uniform distribution")
case("aten::normal.out", randn(3), 2.0, 0.0, out=empty(3))
case("aten::normal.out", randn(3), 0.0, -1.0, out=empty(3), fails="std is -1")
case("aten::normal.float_float_out", 2.0, 0.0, [2, 2])
case("aten::normal.float_Tensor_out", 1.5, empty(2, 2))
case("aten::normal.Tensor_Tensor_out", randn(2, 1), empty(3))
case("aten::normal.Tensor_Tensor_out", randn(2), values([1.0, -1.0]), fails="std is -1")
case("aten::randint.out", 1, [3])
case("aten::randint.low_out", -7, -6, [2, 2], dtype=torch.int8)
case("aten::randint.low_out", 3, 3, [2], out=ints(2), fails="cannot draw")
case("aten::randint.out", 257, [2], out=empty(2, dtype=torch.uint8), fails="cannot draw uint8")
case("aten::randint_like.out", randn(2), 1)
case("aten::randint_like.low_dtype_out", ints(2), 4, 5)
for count in (0, 1):
    case("aten::randperm.out", count)
case("aten::randperm.out", 2050, out=empty(2050, dtype=torch.half), fails="cannot count")
case("aten::exponential.out", randn(2), 0.0, fails="lambd is 0")
case("aten::geometric.out", randn(2), 1.0, fails="p is 1")
case("aten::cauchy.out", randn(2), 0.0, 0.0, fails="scale is 0")
case("aten::log_normal.out", randn(2), 0.0, -1.0, fails="scale is -1")
case("aten::bernoulli.float_out", ints(3), 1.0, out=ints(3))
case("aten::bernoulli.float_out", ints(3), 1.5, out=ints(3), fails="probability is 1.5")
case("aten::bernoulli.Tensor_out", ints(2, 2), values([1.0, 0.0]), out=ints(2, 2))
case("aten::bernoulli.out", values([0.5, math.nan]), fails="probability is nan")
case("aten::native_dropout.out", special(), 1.0, None)
case("aten::native_dropout.out", randn(2, 3), 0.5, False)
case("aten::native_dropout.out", randn(2), 2.0, True, out=(empty(2), ints(2) > 0), fails="probability is 2")
case("aten::multinomial.out", values([[0, 0, 3.0], [0, 1e-30, 0]]), 4, True)
case("aten::multinomial.out", values([1e-20, 0, 1e20, 1]), 3)
case("aten::multinomial.out", rand(3), 4, out=ints(4), fails="4 samples from 3 categories without")
case("aten::multinomial.out", values([1.0, -1.0]), 1, out=ints(1), fails="a weight is -1")
case("aten::multinomial.out", empty(2), 1, out=ints(1), fails="all weights")
