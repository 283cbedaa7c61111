"""Operators that only move elements."""

import math

import torch

from wick_tools.record import ALL, COMPLEX, WIDE_UINTS, case, empty, in_order, ints, randn, special, values

HUGE = 2**63 - 1
ONE_OF_EACH_SIZE = (torch.bool, torch.bfloat16, torch.float32, torch.int64, torch.complex128)


def counting(*sizes, dtype=torch.float32):
    return torch.arange(math.prod(sizes)).reshape(sizes).to(dtype)


def each(name, *rows, **options):
    """A row is the shape of self, and the other arguments."""
    for shape, *arguments in rows:
        case(name, counting(*shape), *arguments, **options)


def refuses(name, *rows, **options):
    """A row is as for `each`, and ends with the message."""
    for shape, *arguments, message in rows:
        case(name, counting(*shape), *arguments, fails=message, **options)


# Whole copies.
for name in ("alias_copy.out", "detach_copy.out", "lift_fresh_copy.out", "clone.out"):
    each(f"aten::{name}", [(2, 3, 2)], [()], [(0, 2)])
case("aten::clone.out", counting(2, 3, 2, 2), memory_format=torch.channels_last)
case("aten::clone.out", randn(2), out=empty(2, dtype=torch.int32), fails="dtype")
case("llama::fallback.out", randn(2, 3), reference=torch.clone)
case("dim_order_ops::_clone_dim_order.out", counting(2, 3, 2, 2), False, None, reference=lambda x, *_: x)
for dtype in (*ALL, *COMPLEX):
    case(
        "dim_order_ops::_to_dim_order_copy.out",
        counting(1, 3, 2, 2) * 0.75,
        False,
        [0, 2, 3, 1],
        reference=lambda x, *_, dtype=dtype: x.to(dtype),
        out_order=(0, 2, 3, 1),
    )
for dtype in ALL:
    case("aten::copy.out", empty(2, 3, dtype=dtype), ints(3, low=0))
    case("aten::copy_", empty(2, 3, dtype=dtype), randn(2, 1).abs())
case("aten::copy_", empty(0, 3), randn(3))
case("aten::copy_", empty(2, 3), randn(2), fails="broadcast")
case("aten::copy_", empty(3), randn(2, 3), fails="broadcast")
case("aten::fill.Tensor_out", ints(2, 3), values(2.5))
case("aten::fill.Tensor_out", ints(2), randn(2), fails="rank")

# Shapes.
for name in ("aten::view_copy.out", "aten::_unsafe_view.out"):
    each(name, [(2, 3, 4), [4, -1]], [(2, 3, 2, 2), [3, 2, 1, 4]], [(), [1, 1]], [(1,), []], [(0, 3), [3, 0]])
    refuses(name, [(2, 3), [4, -1], "cannot view"], [(2, 3), [-1, -1], "view"], [(0,), [0, -1], "view"])
for source, target in [(torch.int32, torch.uint8), (torch.int16, torch.int64), (torch.float32, torch.int32)]:
    case("aten::view_copy.dtype_out", ints(2, 4, dtype=source), target)
case("aten::view_copy.dtype_out", ints(3, dtype=torch.int16), torch.int32, out=ints(1).int(), fails="6 bytes")
case("aten::resize.out", in_order(counting(2, 3), 0, 1), [2, 2], out_order=(0, 1))
case("aten::resize.out", counting(2, 3), [2, 3])
case("aten::resize.out", counting(2), [2, 3], shape_only=True)
case("aten::resize.out", counting(2), [-1], fails="impossible")
case("aten::resize_as.out", counting(6), empty(5))
each("aten::squeeze_copy.out", [(1, 2, 1, 3)], [(1,)], [()])
each("aten::squeeze_copy.dim_out", [(2, 1, 3), -2], [(2, 1, 3), 0], [(), 0], [(0, 1), 1])
each("aten::squeeze_copy.dims_out", [(1, 2, 1, 3), [0, 1, -2]], [(1, 2), []], [(), [-1]])
refuses("aten::squeeze_copy.dims_out", [(1, 2), [0, -2], "twice"], [(1, 2), [2], "out of the range"])
each("aten::unsqueeze_copy.out", [(2, 3), 0], [(2, 3), -1], [(2, 3, 2), 1], [(), 0], [(0,), 1])
refuses("aten::unsqueeze_copy.out", [(2,), 2, "out of the range"])
refuses("aten::unsqueeze_copy.out", [(1,) * 16, 0, "impossible"], torch_accepts=True)
for dtype in (torch.complex32, *COMPLEX):
    case("aten::view_as_real_copy.out", randn(2, 3, dtype=dtype))
    case("aten::view_as_complex_copy.out", torch.view_as_real(randn(2, 3, dtype=dtype)))
case("aten::view_as_real_copy.out", randn(dtype=torch.complex64))
case("aten::view_as_real_copy.out", randn(2), fails="not complex")
case("aten::view_as_complex_copy.out", randn(3), out=empty(dtype=torch.complex64), fails="last size of 2")

# Views.
for dtype in (*ONE_OF_EACH_SIZE, *WIDE_UINTS):
    case("aten::permute_copy.out", ints(2, 3, 4, low=0).to(dtype), [2, 0, 1])
each("aten::permute_copy.out", [(2, 3, 2, 4), [0, 2, 1, -1]], [(), []], [(2, 0), [1, 0]], [(9, 10), [1, 0]])
refuses("aten::permute_copy.out", [(2, 3), [0], "permutation"], [(2, 3), [1, -1], "twice"])
each("aten::transpose_copy.int_out", [(2, 3, 4), 0, -1], [(2, 3), 1, 1], [(), 0, -1])
each("aten::t_copy.out", [(2, 3)], [(3,)], [()])
refuses("aten::t_copy.out", [(1, 2, 3), "rank at most 2"])
SLICES = [
    (1, 1, 4),
    (-1, None, None, 2),
    (1, -4, HUGE, 3),
    (1, -HUGE, -1),
    (1, 4, 2),
    (0, 9, 12),
    (1, 1, 5, 2**40),
]
for arguments in SLICES:
    case("aten::slice_copy.Tensor_out", counting(2, 5, 3), *arguments)
    part = torch.ops.aten.slice(counting(2, 5, 3), *arguments)
    case("aten::slice_scatter.out", counting(2, 5, 3), -part, *arguments)
refuses("aten::slice_copy.Tensor_out", [(3,), 0, 0, 3, 0, "step is 0"], [(), 0, "0-d"])
refuses("aten::slice_scatter.out", [(3,), randn(3), 0, 1, "expected [2]"])
case("aten::slice_scatter.out", randn(4), ints(2), 0, 1, 3)
each("aten::select_copy.int_out", [(2, 3, 4), 1, -1], [(2, 3, 4), -1, 2], [(3,), 0, 1], [(2, 0), 0, 1])
refuses("aten::select_copy.int_out", [(2, 3), 1, 3, "index 3 is out of range for dimension 1 of size 3"])
refuses("aten::select_copy.int_out", [(2, 3), 0, -3, "index -3"], [(0,), 0, 0, "size 0"])
each("aten::select_scatter.out", [(2, 3, 2), randn(2, 2), 1, -2], [(3,), ints(), 0, 2])
refuses("aten::select_scatter.out", [(2, 3), randn(2), 0, 0, "src has shape"])
each("aten::narrow_copy.out", [(2, 5), 1, 1, 3], [(2, 5), -1, -2, 2], [(2, 5), 0, 2, 0])
refuses(
    "aten::narrow_copy.out", [(5,), 0, 3, 3, "do not fit"], [(5,), 0, -6, 1, "fit"], [(5,), 0, 1, -1, "fit"]
)
each("aten::expand_copy.out", [(3, 1), [2, -1, 4]], [(), [2, 2]], [(1, 2), [0, 2]], [(2, 1, 2), [2, 3, 2]])
refuses("aten::expand_copy.out", [(2,), [3], "broadcast"], [(2, 2), [2], "broadcast"])
refuses("aten::expand_copy.out", [(2,), [-1, 2], "impossible"], [(1,), [HUGE, HUGE], "impossible"])
each("aten::flip.out", [(2, 3, 4), [0, -1]], [(2, 3), []], [(), [0]], [(0, 2), [0, 1]], [(20,), [0]])
for offset in (0, 1, -2, 4, -9, HUGE):
    case("aten::diagonal_copy.out", counting(3, 2, 4), offset, 0, -1)
    case("aten::diagonal_scatter.out", counting(3, 4), -counting(3, 4).diagonal(offset, 1, 0), offset, 1, 0)
refuses("aten::diagonal_copy.out", [(2, 2), 0, 1, -1, "both dimensions"], [(), 0, 0, -1, "both dimensions"])
each(
    "aten::unfold_copy.out",
    [(2, 7), 1, 3, 2],
    [(5, 2), 0, 2, 9],
    [(3,), 0, 0, 1],
    [(), 0, 1, 1],
    [(), 0, 0, 1],
)
refuses("aten::unfold_copy.out", [(3,), 0, 4, 1, "window of 4"], [(3,), 0, 1, 0, "step is 0"])
for order in [(0, 1), (1, 0)]:
    base = in_order(counting(3, 4), *order)
    case("aten::as_strided_copy.out", base, [2, 3], [1, 4], 1)
    case("aten::as_strided_copy.out", base, [2, 2, 3], [0, 1, 1])
    case("aten::as_strided_scatter.out", base, randn(2, 2), [2, 2], [1, 5], 2, out_order=order)
each("aten::as_strided_copy.out", [(4,), [], [], 3], [(4,), [0, 2], [9, 9], 20], [(4,), [1, 2], [2**40, 1]])
refuses(
    "aten::as_strided_copy.out",
    [(4,), [2], [3], 1, "reaches past the 4"],
    [(4,), [3], [HUGE], "reaches past"],
    [(4,), [2], [-1], 1, "no view"],
    [(4,), [2], [1], -1, "no view"],
    [(4,), [2, 2], [1], "no view"],
)

# Joining and cutting.
for dim in (0, 1, -1):
    case("aten::cat.out", [counting(2, 2, 3), empty(0), -counting(2, 2, 3)], dim)
    case("aten::stack.out", [counting(2, 3), -counting(2, 3), ints(2, 3)], dim)
    each("aten::unbind_copy.int_out", [(2, 3, 2), dim])
    each("aten::split_copy.Tensor_out", [(3, 4, 5), 2, dim])
case("aten::cat.out", [ints(1, 2, dtype=torch.uint8), empty(1, 0, dtype=torch.int8), ints(1, 3) > 0], 1)
case("aten::cat.out", [ints(2), special(torch.half), empty(0, dtype=torch.double)])
case("aten::cat.out", [randn(2, dtype=torch.complex64), randn(1)])
case("aten::cat.out", [empty(0), empty(0)], 0)
case("aten::cat.out", [randn(2, 3), randn(3, 3)], 1, out=empty(2, 6), fails="cannot join [3, 3] (tensor 1)")
case("aten::cat.out", [randn(2, 3), randn(3)], 0, out=empty(3, 3), fails="cannot join")
case("aten::cat.out", [randn(), randn()], 0, out=empty(2), fails="rank")
case("aten::cat.out", [randn(2)], 0, out=ints(2), fails="cannot hold")
case("aten::cat.out", [], 0, out=empty(0), fails="empty")
case("aten::stack.out", [randn(), randn()])
case("aten::stack.out", [empty(0, 2), empty(0, 2)], 1)
case("aten::stack.out", [randn(2), randn(3)], out=empty(2, 2), fails="expected [2]")
each("aten::split_copy.Tensor_out", [(3,), 7], [(0, 2), 0], [(0, 2), 3])
refuses("aten::split_copy.Tensor_out", [(4,), 0, "pieces of 0"], [(4,), 1, "makes 4 pieces"], out=[empty(4)])
each("aten::split_with_sizes_copy.out", [(2, 5), [1, 0, 4], -1], [(3, 2), [3]])
refuses(
    "aten::split_with_sizes_copy.out", [(4,), [3], "cannot split"], [(4,), [5, -1], "split"], out=[empty(4)]
)

# Rearranging.
each("aten::repeat.out", [(2, 3), [2, 1]], [(2, 1, 2), [2, 2, 3, 2]], [(), [3]], [(), []], [(2,), [0]])
refuses(
    "aten::repeat.out", [(2, 3), [2], "cannot repeat"], [(2,), [-1], "repeat"], [(4,), [HUGE // 2], "repeat"]
)
each(
    "aten::roll.out",
    [(3, 4), [5]],
    [(3, 4), [-1], [0]],
    [(2, 3, 4), [1, 2, -7], [0, 1, -1]],
    [(3, 4), [1, 2], [1, -1]],
    [(5,), [HUGE], [0]],
    [(0, 2), [1], [0]],
    [(), [3]],
)
refuses("aten::roll.out", [(3, 4), [1, 2], [0], "2 shifts for 1"], [(3,), [1], [1], "out of the range"])
each("aten::pixel_shuffle.out", [(2, 8, 2, 3), 2], [(9, 1, 2), 3], [(2, 1, 1), 1], [(1, 4, 0, 1), 2])
each("aten::pixel_unshuffle.out", [(2, 2, 4, 6), 2], [(1, 3, 6), 3])
# On a CPU PyTorch returns an empty input as it is, but the exporter plans for the shape by the definition.
case("aten::pixel_unshuffle.out", empty(0, 1, 2, 2), 2, reference=lambda x, _: x.reshape(0, 4, 1, 1))
refuses(
    "aten::pixel_shuffle.out", [(3, 2, 2), 2, "factor of 2"], [(4, 1, 1), 0, "factor"], [(4, 1), 2, "rank"]
)
refuses("aten::pixel_unshuffle.out", [(1, 2, 3), 2, "factor of 2"], [(1, 2, 2), -1, "factor"])
each("aten::channel_shuffle.out", [(2, 6, 2, 1), 2], [(1, 6, 2), 3])
refuses("aten::channel_shuffle.out", [(1, 6, 2), 4, "4 groups"])
for name in ("aten::tril.out", "aten::triu.out"):
    for diagonal in (0, 1, -1, 3, 4, -2, -3, 2**40, -(2**40)):
        case(name, counting(2, 3, 4) + 1, diagonal)
    for dtype in ONE_OF_EACH_SIZE:
        case(name, torch.ones(3, 2, dtype=dtype))
    each(name, [(0, 3)], [(2, 0)])
    refuses(name, [(3,), "rank"])

# Padding.
each(
    "aten::constant_pad_nd.out",
    [(2, 3), [1, 2], -1.5],
    [(2, 2, 3), [1, 0, 0, 2, 1, 1]],
    [(3, 4), [-1, 2, 1, -2], 9],
    [(4,), [-4, 2], 7],
    [(4,), [3, -4], 7],
    [(0, 2), [0, 0, 1, 1], 3],
    [(2, 2), []],
)
for dtype in ONE_OF_EACH_SIZE:
    case("aten::constant_pad_nd.out", empty(1, 2, dtype=dtype), [1, 1, 1, 0], 1)
refuses(
    "aten::constant_pad_nd.out",
    [(2,), [1], "1 amounts"],
    [(2,), [1, 1, 1, 1], "4 amounts"],
    [(2,), [-2, -1], "crops more"],
    [(2,), [HUGE, HUGE], "out of range"],
)
for kind in ("reflection", "replication"):
    each(
        f"aten::{kind}_pad1d.out",
        [(2, 4), [3, 2]],
        [(1, 2, 4), [-1, 3]],
        [(1, 4), [3, -2]],
        [(0, 1, 2), [1, 1]],
    )
    each(f"aten::{kind}_pad1d.out", [(1, 4), [-5, 3]], [(1, 4), [3, -5]])
    each(f"aten::{kind}_pad2d.out", [(2, 2, 3, 3), [1, 2, 2, 0]], [(1, 3, 4), [-1, 2, 1, -1]])
    each(
        f"aten::{kind}_pad3d.out", [(1, 1, 2, 3, 2), [1, 1, 2, 1, 1, 1]], [(2, 2, 2, 2), [0, 1, -1, 0, 1, 0]]
    )
    case(f"aten::{kind}_pad1d.out", ints(1, 3, dtype=torch.int8), [2, 1])
    refuses(f"aten::{kind}_pad2d.out", [(3, 3), [1, 1, 1, 1], "rank"], [(1, 3, 3), [1, 1], "expected 4"])
    refuses(f"aten::{kind}_pad1d.out", [(1, 0), [1, 1], "too small"], [(1, 2), [-2, -1], "crops"])
refuses("aten::reflection_pad1d.out", [(1, 3), [3, 0], "a size of 3 is too small for a padding of 3"])
each("aten::replication_pad1d.out", [(2, 1), [4, 3]])


def in_place(scatter):
    def reference(tensor, *arguments):
        tensor.copy_(scatter(tensor, *arguments))

    return reference


for arguments in (
    [randn(2, 2, 3), 1, 1, 3, 1],
    [ints(2, 5, 2), -1, None, None, 2],
    [empty(0, 5, 3), 0, 2, 9, 1],
):
    case("wick::slice_scatter_", randn(2, 5, 3), *arguments, reference=in_place(torch.slice_scatter))
case("wick::select_scatter_", randn(2, 3, 2), randn(2, 2), 1, -2, reference=in_place(torch.select_scatter))
case(
    "wick::select_scatter_",
    randn(2, 3),
    randn(3),
    0,
    2,
    reference=in_place(torch.select_scatter),
    fails="out of range",
)


def joined(parts, dim, rows, before, after, fill):
    taken = [part.narrow(dim, *rows[2 * i : 2 * i + 2]) for i, part in enumerate(parts)]
    return torch.nn.functional.pad(
        torch.cat(taken, dim).movedim(dim, -1), (before, after), value=fill
    ).movedim(-1, dim)


case("wick::join.out", [randn(2, 3, 2), randn(2, 4, 2)], 1, [1, 2, 0, 3], 1, 2, -math.inf, reference=joined)
case("wick::join.out", [ints(4, 2, dtype=torch.int8)], 0, [1, 2], 0, 1, -7.0, reference=joined)
case("wick::join.out", [randn(3, 2)], 0, [2, 2], 0, 0, 0.0, reference=joined, fails="lacks 2 rows")
case(
    "wick::join.out", [randn(3, 2), randn(3, 1)], 0, [0, 1, 0, 1], 0, 0, 0.0, reference=joined, fails="a part"
)
case("wick::join.out", [randn(3, 2)], 0, [0, 0], 2, 0, 1.5, reference=joined)


def joined_up_to(parts, dim, rows, before, after, fill, size, first, padding, stretches):
    if stretches and size == 1:
        return parts[0].narrow(dim, 0, 1)
    planned = joined(parts, dim, rows, before, after, fill).movedim(dim, 0).clone()
    planned[before + max(size - first, 0) :] = fill
    return planned[: max(before + size + padding - first, 0)].movedim(0, dim)


for size, padding in [(20, 1), (15, 1), (13, 2), (13, -1), (9, 3), (9, 0), (1, 0)]:
    case(
        "wick::join.dynamic_out",
        *([randn(2, 3, 2), randn(2, 4, 2)], 1, [1, 2, 0, 3], 0, 1, 0.5),
        *(size, 10, padding, size == 1),
        reference=joined_up_to,
    )
