"""Operators that read or write the places that other tensors name."""

import math

import torch

from wick_tools.record import ALL, FLOATS, bools, case, empty, ints, rand, randn, special, values

DTYPES = (*ALL, torch.complex64, torch.complex128)
ONE_OF_EACH_SIZE = (torch.bool, torch.bfloat16, torch.float32, torch.int64, torch.complex128)
REDUCTIONS = ("sum", "prod", "mean", "amax", "amin")
NO_INDEX = empty(0, dtype=torch.int64)


def counting(*sizes):
    return torch.arange(math.prod(sizes), dtype=torch.float32).reshape(sizes)


def below(limit, *sizes, dtype=torch.int64):
    return ints(*sizes, low=0, high=limit - 1, dtype=dtype)


def out_of_range(index, dim, size):
    return f"index {index} is out of range for dimension {dim} of size {size}"


# Reading along one dimension.
for dtype in ONE_OF_EACH_SIZE:
    case("aten::embedding.out", randn(4, 6, dtype=dtype), below(4, 2, 2))
    case("aten::gather.out", randn(3, 4, dtype=dtype), 1, below(4, 2, 5))
case("aten::embedding.out", counting(4, 2), below(4, 2, 1, 3, dtype=torch.int32), 1)
case("aten::embedding.out", counting(4, 2), values(3))
case("aten::embedding.out", counting(4, 2), NO_INDEX)
case("aten::embedding.out", counting(4, 2), values([0, 4]), out=empty(2, 2), fails=out_of_range(4, 0, 4))
case("aten::embedding.out", counting(4, 2), values([-1]), out=empty(1, 2), fails=out_of_range(-1, 0, 4))
case("aten::embedding.out", counting(4, 2), values([1.0]), out=empty(1, 2), fails="expected int64 or int32")
case("aten::embedding.out", counting(4), values([1]), fails="rank")
for dtype in FLOATS:
    case("aten::embedding_renorm.out", randn(4, 3, dtype=dtype), values([[3, 0], [3, -2]]), 1.0, 2.0)
for p in (0.0, 1.0, 2.5, math.inf):
    case("aten::embedding_renorm.out", counting(3, 2), values([0, 2], torch.int32), 1.5, p)
case("aten::embedding_renorm.out", counting(3, 2), values([3]), 1.0, 2.0, fails=out_of_range(3, 0, 3))
for dim in (0, 1, -1):
    case("aten::index_select.out", counting(3, 3, 5), dim, values([2, 0, 2, 1]))
    case("aten::gather.out", counting(3, 4, 3), dim, below(3, 2, 3, 2))
case("aten::index_select.out", counting(2, 3), 1, values(2, torch.int32))
case("aten::index_select.out", counting(2, 3), 1, NO_INDEX)
case("aten::index_select.out", counting(0, 3), 1, values([1]))
case("aten::index_select.out", randn(), 0, values([0]))
case("aten::index_select.out", randn(), 0, values([0, 0]), fails="one index")
case("aten::index_select.out", counting(2, 3), 1, values([0, 3, 0]), fails=out_of_range(3, 1, 3))
case("aten::index_select.out", empty(0, 2), 0, values([0]), out=empty(1, 2), fails=out_of_range(0, 0, 0))
case("aten::index_select.out", counting(2), 0, below(2, 1, 2), fails="rank")
case("aten::gather.out", randn(), 0, values([0, 0]))
case("aten::gather.out", randn(3), 0, values(2))
case("aten::gather.out", randn(2, 3), 0, NO_INDEX)
case("aten::gather.out", randn(2), 0, values([0, -1]), fails=out_of_range(-1, 0, 2))
case("aten::gather.out", randn(2, 3), 0, below(2, 1, 4), fails="does not fit self")
case("aten::gather.out", randn(2, 3), 0, below(2, 3), fails="does not fit self")
case("aten::take.out", counting(3, 4), values([[11, -12], [-1, 5]]))
case("aten::take.out", randn(), values(-1))
case("aten::take.out", randn(2), values([0, -3]), fails=out_of_range(-3, 0, 2))

# Writing along one dimension.
for dtype in DTYPES:
    table, index = randn(3, 4, dtype=dtype), values([[0, 2, 0], [0, 1, 0]])
    case("aten::scatter.value_out", table, 0, index, 2)
    case("aten::scatter_add.out", table, 0, index, randn(2, 4, dtype=dtype))
    case("aten::index_add.out", table, 0, values([2, 0, 2]), randn(3, 4, dtype=dtype))
for dtype in ONE_OF_EACH_SIZE:
    case(
        "aten::scatter.src_out",
        randn(2, 4, dtype=dtype),
        -1,
        values([[3, 0], [1, 2]]),
        randn(3, 3, dtype=dtype),
    )
    case("aten::index_copy.out", randn(3, 5, dtype=dtype), 0, values([2, 0]), randn(2, 5, dtype=dtype))
for reduce in REDUCTIONS:
    for include_self in (True, False):
        for dtype in (torch.float32, torch.float16, torch.int8):
            table, source = randn(2, 4, dtype=dtype), randn(2, 5, dtype=dtype)
            index = values([3, 0, 3, 3, 1])
            options = {"include_self": include_self}
            case("aten::scatter_reduce.two_out", table, 1, index.repeat(2, 1), source, reduce, **options)
            if reduce != "sum":
                case("aten::index_reduce.out", table, 1, index, source, reduce, **options)
    case("aten::scatter_reduce.two_out", special(), 0, torch.arange(9), special().roll(2), reduce)
# Ones are lost on 2048 in float16, unless they are added up in float32.
LARGE, ONES, FIRST = values([2048], torch.half), torch.ones(6).half(), below(1, 6)
case("aten::scatter_add.out", LARGE, 0, FIRST, ONES)
case("aten::scatter.value_reduce_out", LARGE, 0, FIRST, 1, reduce="add")
case("aten::scatter_reduce.two_out", LARGE, 0, FIRST, ONES, "mean")
case("aten::index_reduce.out", LARGE, 0, FIRST, ONES, "mean")
case("aten::index_add.out", LARGE, 0, FIRST, ONES)
case("aten::index_put.out", LARGE, [FIRST], ONES, True)
case("aten::put.out", LARGE, FIRST, ONES, True)
ROWS = LARGE.repeat(1, 16), ONES[:, None].repeat(1, 16)
case("aten::index_add.out", ROWS[0], 0, FIRST, ROWS[1])
# What the exporter makes of that index_add.
case(
    "aten::index_put.out",
    ROWS[0],
    [FIRST],
    ROWS[1],
    True,
    reference=lambda t, i, v, _: t.index_add(0, i[0], v),
)
case("aten::scatter_reduce.two_out", bools(3), 0, below(3, 5), bools(5), "amin")
case(
    "aten::scatter_reduce.two_out", randn(2), 0, below(2, 2), randn(2), "median", fails="'median' is unknown"
)
case(
    "aten::scatter_reduce.two_out",
    special(torch.complex64),
    0,
    values([0]),
    special(torch.complex64),
    "amax",
    fails="complex64",
)
for reduce in ("add", "multiply"):
    case("aten::scatter.reduce_out", randn(3), 0, values([1, 1, 2]), randn(3), reduce=reduce)
    case("aten::scatter.value_reduce_out", ints(3), 0, values([1, 1, 2]), 3, reduce=reduce)
case("aten::scatter.src_out", randn(3), 0, values([1, 1, 1]), randn(3))
case("aten::scatter.src_out", randn(), 0, values(0), randn())
case("aten::scatter.src_out", randn(2, 2), 0, NO_INDEX, randn(2, 2))
case("aten::scatter.src_out", randn(2), 0, values([0, 2]), randn(2), fails=out_of_range(2, 0, 2))
case("aten::scatter.src_out", randn(2), 0, values([0, 1]), randn(1), fails="does not fit src")
case("aten::scatter.src_out", randn(2), 0, values([0, 1]), ints(2), fails="src has dtype")
case("aten::index_add.out", randn(2, 3), 1, values([1, 1], torch.int32), randn(2, 2), alpha=-0.5)
case("aten::index_add.out", ints(2, 40, dtype=torch.int16), 0, values([1, 1]), ints(2, 40).short(), alpha=3)
case("aten::index_add.out", randn(), 0, values([0]), randn())
case("aten::index_add.out", randn(2, 3), 0, values([1]), randn(1, 2), fails="expected [1, 3]")
case("aten::index_copy.out", randn(3), 0, values([1]), randn())
case("aten::index_copy.out", randn(3), 0, values([3]), randn(1), fails=out_of_range(3, 0, 3))
case("aten::index_fill.int_Scalar_out", counting(2, 3, 2), 1, values([-1, 0]), -2.5)
case("aten::index_fill.int_Scalar_out", randn(), 0, values([0, -1]), 1)
case("aten::index_fill.int_Tensor_out", ints(2, 3), 0, values(1), values(7.5))
case("aten::index_fill.int_Tensor_out", ints(2), 0, values([1]), ints(2), fails="rank")
for accumulate in (False, True):
    case("aten::put.out", counting(2, 3), values([[5, -6], [1, 1]]), randn(4), accumulate)
case("aten::put.out", randn(3), values([0, 1]), randn(3), fails="3 values for 2 indices")

# Advanced indexing, of a tensor of shape [3, 4, 2, 3].
PICK = values([2, -3])
INDEX_LISTS = [
    [PICK],
    [None, PICK.int()],
    [None, None, None, values([[0], [-1]])],
    [PICK, values([[0], [3], [-2]])],
    [None, PICK, values(1)],
    [PICK, None, values([[1], [0]])],
    [None, PICK, None, PICK],
    [PICK, PICK, values([1, 0]), values(-1)],
    [None, NO_INDEX],
    [values([True, False, True])],
    [None, values([[1, 0], [0, 0], [1, 1], [0, 1]], torch.bool)],
    [values([0, 1, 1], torch.uint8), None, values([[1], [0]])],
    [values([False, True, False]), values([3, 0, 1])],
    [None, values([True, False, False, True]), None, values([True, True, False])],
    [values([False, False, False]), values([1])],
    [counting(3, 4, 2, 3) % 5 == 0],
]
for indices in INDEX_LISTS:
    table = counting(3, 4, 2, 3).to(torch.int8)
    picked = torch.ops.aten.index(table, indices)
    case("aten::index.Tensor_out", table, indices)
    case("aten::index_put.out", table, indices, -picked)
    case("aten::index_put_", table, indices, ints(*picked.shape[-1:], dtype=torch.int8), True)
for dtype in DTYPES:
    case("aten::index.Tensor_out", randn(3, 5, dtype=dtype), [PICK])
    case("aten::index_put.out", randn(3, 2, dtype=dtype), [values([1, 1, 0])], randn(3, 2, dtype=dtype), True)
case("aten::index_put_", counting(1, 2, 4, 5), [None, None, values([2])], randn(1, 2, 1, 5))
case("aten::index_put_", counting(4), [values([1, 1, 3])], randn(3))
case("aten::index_put.out", counting(4), [counting(4) > 1], values(-7))
case("aten::_index_put_impl.out", counting(4), [PICK], randn())
case("aten::index.Tensor_out", empty(0, 3), [None, PICK])
case("aten::index.Tensor_out", counting(2), [values([0, 2])], fails=out_of_range(2, 0, 2))
case("aten::index.Tensor_out", counting(1, 2), [None, values([-3, 0])], fails=out_of_range(-3, 1, 2))
case("aten::index.Tensor_out", counting(2), [values([0]), values([0])], fails="too many indices")
case("aten::index.Tensor_out", counting(2), [bools(2, 1)], fails="too many indices")
case("aten::index.Tensor_out", counting(2), [bools(3)], fails="a mask has shape [3], expected [2]")
case("aten::index.Tensor_out", counting(2), [values([0.0])], fails="expected int64 or int32")
case("aten::index.Tensor_out", counting(3, 3), [below(3, 2), below(3, 3)], fails="broadcast")
case("aten::index.Tensor_out", counting(3, 3), [below(3, 2), counting(3) >= 0], fails="broadcast")
case("aten::index_put_", counting(3), [values([0, 3])], randn(2), fails=out_of_range(3, 0, 3))
case("aten::index_put_", counting(3), [values([0, 1])], randn(3), fails="broadcast [3] to [2]")
case("aten::index_put_", counting(3), [counting(3) > 0], randn(3), fails="broadcast [3] to [2]")
case("aten::index_put_", counting(3), [values([0, 1])], ints(2), fails="values has dtype")

# Masks and counts.
for dtype in ONE_OF_EACH_SIZE:
    case("aten::masked_select.out", randn(3, 5, dtype=dtype), bools(3, 5))
    case("aten::masked_scatter.out", randn(2, 4, dtype=dtype), bools(2, 4), randn(3, 3, dtype=dtype))
for shape, mask_shape in [((2, 3), (3,)), ((3,), (5, 1)), ((2, 1, 2), (5, 1)), ((), ()), ((0, 2), (2,))]:
    case("aten::masked_select.out", counting(*shape), counting(*mask_shape) % 2 == 0)
    case("aten::masked_scatter.out", counting(*shape), counting(*mask_shape) % 2 == 0, -counting(12))
case("aten::masked_select.out", randn(3), counting(3) < 0)
case("aten::masked_select.out", randn(3), bools(2, 3), fails="more than the 3 elements", torch_accepts=True)
case("aten::masked_select.out", randn(3), bools(2), fails="broadcast")
case("aten::masked_select.out", randn(3), ints(3), fails="mask has dtype")
case(
    "aten::masked_scatter.out",
    randn(3),
    counting(3) > 0,
    randn(1),
    fails="selects 2 places, but source has 1",
)
for dtype in DTYPES:
    case("aten::nonzero.out", special(dtype))
for x in (bools(2, 3, 4), values(1), values(0), empty(0, 2), empty(2, 2), values([0, 1j])):
    case("aten::nonzero.out", x)
    case("aten::nonzero_static.out", x, size=3, fill_value=-2)
case("aten::nonzero_static.out", ints(2), size=-1, out=ints(1, 1), fails="impossible")
case("aten::repeat_interleave.Tensor_out", values([2, 0, 3, 1]))
case("aten::repeat_interleave.Tensor_out", values([1, 2], torch.int32), output_size=3)
case("aten::repeat_interleave.Tensor_out", NO_INDEX)
case("aten::repeat_interleave.Tensor_out", values([3, -1]), fails="-1 times")
case("aten::repeat_interleave.Tensor_out", values([2, 1]), output_size=2, fails="add up to 3")


# Bags.
def embedding_bag(weight, indices, offsets, by_frequency, mode, sparse, scales, has_last, padding):
    """PyTorch leaves the extra outputs unset where its backward pass has no use for them."""
    arguments = (weight, indices, offsets, by_frequency)
    rows, *_ = torch.ops.aten._embedding_bag(*arguments, mode, sparse, scales, has_last, padding)
    _, bag_of_index, bag_size, winners = torch.ops.aten._embedding_bag(
        *arguments, 2, sparse, None, has_last, padding
    )
    bag_size = bag_size[: len(rows)]
    return rows, bag_of_index, bag_size, winners if mode == 2 else torch.zeros_like(bag_size)


def bags(weight, indices, offsets, mode=0, scales=None, has_last=False, padding=-1, **options):
    arguments = (weight, indices, offsets, False, mode, False, scales, has_last, padding)
    case("aten::_embedding_bag.out", *arguments, reference=embedding_bag, **options)


ROWS, OFFSETS = values([3, 0, 1, 1, 2, 0]), values([0, 3, 3, 5])
for mode in range(3):
    for dtype in FLOATS:
        bags(ints(4, 3).to(dtype), ROWS, OFFSETS, mode)
    bags(randn(4, 2), ROWS, OFFSETS, mode, padding=0)
    bags(randn(4, 2), ROWS.int(), values([0, 2, 6], torch.int32), mode, has_last=True)
bags(randn(4, 2), ROWS, OFFSETS, scales=rand(6))
bags(ints(2, 260).float(), values([1, 0]), values([0]), 2)
EXTRAS = (empty(2, 2), ints(2), ints(2), ints(2))
bags(randn(4, 2), values([0, 4]), values([0, 1]), out=EXTRAS, fails=out_of_range(4, 0, 4))
bags(randn(4, 2), values([0, 1]), values([0, 3]), out=EXTRAS, fails="offset 1 is 3, but must be from 0 to 2")
bags(randn(4, 2), values([0, 1]), values([1, 1]), out=EXTRAS, fails="offset 0 is 1")
case(
    "aten::_embedding_bag_forward_only.out",
    *(randn(4, 2), ROWS, OFFSETS, False, 2, False, None, False, -1),
    reference=embedding_bag,
)
