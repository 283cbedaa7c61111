"""Sorting, ranking, searching and finding distinct elements."""

import math

import torch

from wick_tools.record import ALL, REALS, case, empty, ints, randn, special, values

ONE_NAN = values([[3, math.nan, -math.inf, 0, 1], [math.inf, 2, 5, -1, 4]])
WITH_INDICES = (empty(2), ints(2))


def distinct(*sizes, dtype=torch.float32):
    """PyTorch may give any of the indices of equal elements, except in a stable sort."""
    return torch.randperm(math.prod(sizes)).reshape(sizes).to(dtype)


for descending in (False, True):
    for dtype in ALL:
        case(
            "aten::sort.values_stable",
            special(dtype).repeat(2),
            stable=True,
            descending=descending,
            exact=True,
        )
    for dim in (0, 1, -1):
        case("aten::sort.values", distinct(2, 3, 4), dim, descending)
        case("aten::topk.values", distinct(3, 2, 4), 2, dim, descending)
    for k in (0, 1, 5):
        case("aten::topk.values", ONE_NAN, k, 1, descending)
    case("aten::topk.values", distinct(300, dtype=torch.int16), 4, 0, descending)
case("aten::sort.values", values([2**64 - 1, 0, 2**63], torch.uint64))
for x in (randn(), empty(0, 2), empty(2, 0)):
    case("aten::sort.values", x)
case("aten::topk.values", randn(), 1)
case("aten::topk.values", randn(2), 3, out=WITH_INDICES, fails="k is 3, but dimension 0 has size 2")
case("aten::topk.values", randn(2), -1, out=WITH_INDICES, fails="k is -1")
case("aten::sort.values", special(torch.complex64), fails="complex64")

for name, *k in [("kthvalue.values", 2), ("median.dim_values",), ("nanmedian.dim_values",)]:
    for dim in (0, 1, -1):
        case(f"aten::{name}", distinct(2, 3, 4), *k, dim, dim == 1)
    for dtype in REALS:
        case(f"aten::{name}", distinct(6, dtype=dtype), *k, 0)
    case(f"aten::{name}", ONE_NAN, *k, 1)
    case(f"aten::{name}", empty(0, 2), *k, 1)
    case(f"aten::{name}", empty(2, 0), *k, 1, out=WITH_INDICES, fails="empty")
case("aten::kthvalue.values", ONE_NAN, 5)
case("aten::kthvalue.values", randn(), 1)
case("aten::kthvalue.values", randn(2), 0, out=WITH_INDICES, fails="k is 0, expected 1 to 2")
for name in ("aten::median.out", "aten::nanmedian.out"):
    for x in (ints(2, 3), randn(3, 3), ONE_NAN, values([math.nan] * 2), randn(), empty(0), ints(4).half()):
        case(name, x)
for dtype in ALL:
    case("aten::mode.values", values([[1, 0, 1, 1, 0], [3, 0, 3, 0, 4]]).to(dtype))
case("aten::mode.values", values([[1, 2], [1, 3], [0, 3]]), 0, True)
case("aten::mode.values", randn())

BOUNDS = values([[1, 3, 3, 7], [-2, 0, 0, 0]])
for right in (False, True):
    for dtype in REALS:
        case(
            "aten::searchsorted.Tensor_out", BOUNDS[0].to(dtype), values([[0, 3], [7, 9]], dtype), right=right
        )
    case("aten::searchsorted.Tensor_out", BOUNDS, values([[3, 2.5], [0, -5]]), right=right, out_int32=True)
    case("aten::searchsorted.Tensor_out", special().sort().values, special(), right=right)
    case("aten::searchsorted.Scalar_out", BOUNDS[0], 3, side="right" if right else "left")
    case("aten::bucketize.Tensor_out", special(), values([-1, 0, 0.5]), right=right)
    case("aten::bucketize.Scalar_out", 3.0, BOUNDS[0], right=right, out_int32=right)
UNSORTED = distinct(2, 4)
case("aten::searchsorted.Tensor_out", UNSORTED, distinct(2, 3), sorter=UNSORTED.argsort())
case("aten::searchsorted.Tensor_out", empty(0), randn(2))
case("aten::searchsorted.Tensor_out", BOUNDS, ints(2, 0))
case("aten::bucketize.Tensor_out", ints(), BOUNDS[0])
case("aten::searchsorted.Tensor_out", BOUNDS, ints(3, 1), fails="only their last sizes may differ")
case("aten::searchsorted.Tensor_out", ints(2), ints(2), sorter=values([0, 2]), fails="sorter has the index 2")
case("aten::searchsorted.Tensor_out", ints(2), ints(2), side="up", fails="side is 'up'")
case("aten::bucketize.Tensor_out", ints(2), BOUNDS, fails="rank")
for invert in (False, True):
    case("aten::isin.Tensor_Tensor_out", special(), values([[math.nan, 0], [math.inf, 3]]), invert=invert)
    case("aten::isin.Tensor_Tensor_out", ints(2, 4, dtype=torch.int8), ints(9) / 2, invert=invert)
    case("aten::isin.Tensor_Tensor_out", ints(2), ints(0), invert=invert)
    case("aten::isin.Tensor_Scalar_out", BOUNDS, 3, invert=invert)
    case("aten::isin.Scalar_Tensor_out", 7.0, BOUNDS, invert=invert)

for dtype in ALL:
    case("aten::_unique2.out", ints(2, 4, low=0, high=3).to(dtype), True, True, True)
for x in (ints(2, 4, low=0, high=2), randn(), empty(0), values([math.inf, -1, math.inf])):
    case("aten::_unique.out", x, True, True)
    case("aten::unique_consecutive.out", x, True, True)
case("aten::_unique.out", ints(5))
case("aten::_unique2.out", ints(5), True, False, True)
case("aten::unique_consecutive.out", values([1, math.nan, math.nan, 2, 2]), False, True)
REPEATED = ints(2, 2, 2)[[1, 1, 0, 1]][:, [0, 1, 1]]
for dim in (0, 1, -1):
    case("aten::unique_dim.out", REPEATED, dim, True, True, True)
    case("aten::unique_consecutive.out", REPEATED, True, True, dim)
case("aten::unique_dim.out", REPEATED, 0)
case("aten::unique_dim.out", empty(0, 2), 0, True, True, True)
case("aten::unique_dim.out", ints(0, 2), 1, fails="are empty")
