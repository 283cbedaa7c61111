"""Pooling, interpolation and the other operators on neighbourhoods."""

import math

import torch
from _resizes import RESIZES

from wick_tools.record import FLOATS, case, empty, ints, rand, randn, values

F32, F64, F16, BF16 = FLOATS
INF, NAN = math.inf, math.nan
POOLED = (*FLOATS, torch.int64)


def whole(*sizes, dtype=F32):
    """Small integers, which tie often and take little room in the file."""
    return ints(*sizes).to(dtype)


# Sliding windows: shape, kernel_size, stride, padding.
WINDOWS = [
    ((2, 2, 4, 5), [2, 2], [], [0, 0]),
    ((1, 5, 5, 6), [3, 3], [2, 2], [1, 1]),
    ((1, 3, 21), [3, 2], [1, 2], [1, 1]),
    ((1, 1, 2, 19), [1, 4], [3, 3], [0, 2]),
    ((1, 1, 1, 1), [2], [1], [1]),
    ((0, 2, 3, 3), [2], [1], [0]),
]
for ceil_mode in (False, True):
    for shape, *window in WINDOWS:
        case("aten::max_pool2d_with_indices.out", whole(*shape), *window, ceil_mode=ceil_mode)
        for count_include_pad in (False, True):
            case("aten::avg_pool2d.out", whole(*shape), *window, ceil_mode, count_include_pad)
    case("aten::max_pool2d_with_indices.out", whole(1, 6, 11), [2, 3], [2, 1], [1, 1], [3, 2], ceil_mode)
    for shape in ((2, 4, 3, 5), (1, 4, 3, 3, 3)):
        window = ([2, 3, 2], [2, 1, 2], [1, 1, 0])
        case("aten::max_pool3d_with_indices.out", whole(*shape), *window, [1, 1, 2], ceil_mode)
        case("aten::avg_pool3d.out", whole(*shape), *window, ceil_mode, ceil_mode)
    case("aten::avg_pool1d.out", whole(2, 2, 8), [3], [2], [1], ceil_mode, not ceil_mode)
for dtype in POOLED:
    case("aten::max_pool2d_with_indices.out", randn(2, 3, 4, dtype=dtype), [2, 2], [1, 1], [1, 0])
    case("aten::avg_pool2d.out", randn(2, 3, 4, dtype=dtype), [2, 2], [1, 1], [1, 0])
    case("aten::avg_pool2d.out", randn(1, 2, 4, dtype=dtype), [2, 2], divisor_override=-3)
for dtype in (F32, torch.uint8, torch.int8):  # The dilated window misses the input.
    case("aten::max_pool2d_with_indices.out", randn(1, 2, 2, dtype=dtype), [2], [1], [1], [3])
case(
    "aten::max_pool2d_with_indices.out", values([[[NAN, 1, NAN, -INF, -INF, -INF, INF, 2, INF]]]), [1, 3], [1]
)

for name in ("aten::max_pool2d_with_indices.out", "aten::avg_pool2d.out"):
    for shape, *window, message in (
        ((3, 3), [2], [1], [0], "expected rank at least 3"),
        ((1, 0, 3), [2], [1], [1], "dimension 1 may not be empty"),
        ((1, 3, 3), [0, 2], [1], [0], "kernel_size is [0, 2]"),
        ((1, 3, 3), [2**31], [1], [0], "kernel_size is [2147483648]"),
        ((1, 3, 3), [2, 2, 2], [1], [0], "kernel_size has length 3"),
        ((1, 3, 3), [2], [0], [0], "stride is [0]"),
        ((1, 3, 3), [2], [1], [-1], "padding is [-1]"),
        ((1, 3, 3), [3], [1], [2], "more than half"),
        ((1, 3, 3), [2, 4], [1], [0], "a window of 4 does not fit"),
    ):
        case(name, empty(*shape), *window, fails=message)
case("aten::avg_pool2d.out", empty(1, 2, 2), [2], divisor_override=0, fails="divisor_override is zero")

# Adaptive and fractional windows.
for shape, size in (
    ((1, 4, 5, 4), [3, 2]),
    ((2, 2, 3), [3, 5]),
    ((1, 1, 2, 12), [1, 6]),
    ((0, 1, 2, 2), [1, 1]),
):
    case("aten::_adaptive_avg_pool2d.out", whole(*shape), size)
    case("aten::adaptive_max_pool2d.out", whole(*shape), size)
case("aten::_adaptive_avg_pool2d.out", whole(1, 2, 2), [0, 3])
case("aten::_adaptive_avg_pool2d.out", whole(1, 2, 2), [-1, 3], fails="output_size is [-1, 3]")
case("aten::adaptive_avg_pool1d.out", whole(2, 2, 7), [3])
for dtype in FLOATS:
    case("aten::_adaptive_avg_pool3d.out", whole(2, 3, 2, 4, dtype=dtype), [2, 3, 2])
    case("aten::adaptive_max_pool3d.out", whole(1, 2, 3, 2, 4, dtype=dtype), [2, 3, 2])
    samples = rand(2, 2, 2, high=0.99, dtype=dtype)
    case("aten::fractional_max_pool2d.output", whole(2, 2, 5, 9, dtype=dtype), [2, 3], [3, 5], samples)
    samples = rand(1, 2, 3, high=0.99, dtype=dtype)
    case("aten::fractional_max_pool3d.output", whole(2, 5, 3, 7, dtype=dtype), [2, 1, 2], [3, 1, 4], samples)
for size, samples, message in (
    ([3, 2], empty(1, 1, 2), "do not fit"),
    ([2, 2], empty(1, 2, 2), "random_samples"),
):
    case("aten::fractional_max_pool2d.output", empty(1, 3, 3), [2, 2], size, samples, fails=message)

# Interpolation.
for shape, size, *factors in RESIZES:
    case("aten::upsample_nearest2d.out", whole(*shape), size, *factors)
for name in (
    "upsample_bilinear2d",
    "upsample_bicubic2d",
    "_upsample_bilinear2d_aa",
    "_upsample_bicubic2d_aa",
):
    for align_corners in (False, True):
        for shape, size, *factors in RESIZES:
            case(f"aten::{name}.out", whole(*shape), size, align_corners, *factors)
        image = ints(1, 3, 4, 7, high=255, dtype=torch.uint8)
        case(f"aten::{name}.out", image, [5, 3], align_corners)
    for dtype in (F64,) if name.endswith("_aa") else (F64, F16, BF16):
        case(f"aten::{name}.out", randn(1, 2, 3, 3, dtype=dtype), [2, 7], False)
for shape, size, *factors in RESIZES:
    case("aten::_upsample_lanczos2d_aa.out", whole(*shape), size, False, *factors)
for dtype in (*FLOATS, torch.uint8):
    case("aten::upsample_nearest2d.vec_out", randn(1, 2, 2, 3, dtype=dtype), None, [2, 1.5], exact=True)
    case("aten::upsample_bilinear2d.vec_out", randn(1, 2, 2, 3, dtype=dtype), None, False, [2, 1.5])
case("aten::upsample_nearest2d.vec_out", values([[[[NAN, -0.0, INF]]]]), [2, 5], None, exact=True)
case("aten::upsample_nearest2d.vec_out", whole(1, 1, 1, 70), None, [1, 2.01])
case("aten::upsample_bilinear2d.vec_out", whole(1, 2, 3, 3), [2, 5], True, None)
for align_corners in (False, True):
    case("aten::upsample_trilinear3d.out", whole(1, 2, 2, 3, 2), [3, 2, 4], align_corners)
    case("aten::upsample_trilinear3d.out", whole(2, 1, 4, 2, 2), [2, 3, 3], align_corners, 0.6, 1.7, 1.5)
for dtype in (F16, BF16):
    case("aten::upsample_trilinear3d.out", randn(1, 1, 2, 2, 3, dtype=dtype), [3, 3, 7], False)
for shape, size, factors, message in (
    ((1, 1, 2, 2), None, None, "exactly one of"),
    ((1, 1, 2, 2), [2, 2], [1, 1], "exactly one of"),
    ((1, 1, 2, 2), [0, 2], None, "output_size is [0, 2]"),
    ((1, 1, 2, 2), None, [2], "scale_factors has length 1"),
    ((1, 1, 2, 2), None, [1, 0.25], "gives a size of 0.5"),
    ((1, 1, 2, 2), None, [1, 1e30], "gives a size of"),
    ((1, 2, 2), [2, 2], None, "expected rank 4"),
):
    case("aten::upsample_nearest2d.vec_out", empty(*shape), size, factors, fails=message)

# Sampling by a grid.
for padding in (0, 1, 2):
    for align_corners in (False, True):
        for mode in (0, 1, 2):
            grid = randn(2, 2, 3, 2, scale=1.3)
            case("aten::grid_sampler_2d.out", whole(2, 2, 3, 4), grid, mode, padding, align_corners)
        for mode in (0, 1):
            grid = randn(1, 2, 1, 3, 3, dtype=F64)
            case(
                "aten::grid_sampler_3d.out",
                whole(1, 2, 3, 1, 4, dtype=F64),
                grid,
                mode,
                padding,
                align_corners,
            )
for padding in (0, 1):
    case(
        "aten::grid_sampler_2d.out", whole(1, 1, 2, 2), values([[[[1e30, 0], [0, -1e30]]]]), 0, padding, False
    )
case("aten::grid_sampler_2d.out", whole(1, 1, 2, 2), values([[[[NAN, 0], [0, INF]]]]), 0, 0, False)
case(
    "aten::grid_sampler_2d.out", empty(1, 1, 2, 2), empty(2, 1, 1, 2), 0, 0, False, fails="the grid has shape"
)
case(
    "aten::grid_sampler_2d.out", empty(1, 1, 2, 2), empty(1, 1, 1, 3), 0, 0, False, fails="the grid has shape"
)

# Patches: output_size, kernel_size, dilation, padding, stride.
for dtype in (F32, F64, F16, torch.complex64, torch.bool):
    case("aten::col2im.out", whole(8, 6, dtype=dtype), [3, 4], [2, 2], [1, 1], [0, 0], [1, 1])
case("aten::col2im.out", whole(2, 6, 6), [4, 5], [2, 3], [2, 1], [1, 0], [2, 1])
case("aten::col2im.out", empty(0, 4, 1), [2, 2], [2, 2], [1, 1], [0, 0], [1, 1])
for shape in ((4, 5), (5, 6)):
    case("aten::col2im.out", empty(*shape), [3, 4], [2, 2], [1, 1], [0, 0], [1, 1], fails="[2, 3] patches")

BACKWARD = "aten::max_pool2d_with_indices_backward.grad_input"
for dtype, (shape, *window) in zip((*FLOATS, F32, F32), WINDOWS, strict=True):
    x = whole(*shape, dtype=dtype)
    _, places = torch.ops.aten.max_pool2d_with_indices(x, *window)
    case(BACKWARD, whole(*places.shape, dtype=dtype), x, *window, [1], False, places)
WINDOW = ([2], [2], [0], [1], False)
case(BACKWARD, whole(1, 1, 1), whole(1, 2, 2), *WINDOW, ints(1, 1, 2), fails="indices has shape [1, 1, 2]")
# PyTorch would write out of bounds.
arguments = (whole(1, 1, 1), whole(1, 2, 2), *WINDOW, values([[[4]]]))
case(BACKWARD, *arguments, out=empty(1, 2, 2), fails="index 4", reference=lambda *_: None, torch_accepts=True)

for image in (whole(2, 9, 4, 5), values([[[NAN, 1, 2, -INF, -INF, -INF, INF, 2, 0]] * 2])):
    case("aten::max_pool2d.out", image, [2, 3], [1, 2], [1, 1], [1, 1], True, reference=torch.max_pool2d)

# At an edge, and along an axis that keeps its size, PyTorch takes one element twice.
# That can turn an infinity into NaN.
corners = whole(1, 2, 4, 5).float()
corners[0, 0, -1, -1], corners[0, 1, 0, 0] = INF, -INF
for name in ("upsample_bilinear2d", "upsample_bicubic2d"):
    for size, align_corners in (([7, 9], True), ([8, 10], False), ([4, 7], False)):
        case(f"aten::{name}.out", corners, size, align_corners, None, None)


def resized_band(band, kind, align_corners, down, across, geometry):
    """The other lines of the image are NaN, so a result that reads one shows it."""
    height, first, new_height, new_first, count, width = geometry
    image = torch.nn.functional.pad(band, (0, 0, first, height - first - band.shape[2]), value=NAN)
    size = {"scale_factor": (down, across)} if down else {"size": (new_height, width)}
    mode = ("nearest", "bilinear", "bicubic")[kind]
    whole = torch.nn.functional.interpolate(
        image, mode=mode, align_corners=align_corners if kind else None, **size
    )
    return whole.narrow(2, new_first, count)


for kind, corners in ((0, False), (1, False), (1, True), (2, False)):
    for factors, geometry in (((0.0, 0.0), [12, 3, 25, 11, 4, 3]), ((2.0, 1.5), [12, 5, 24, 20, 4, 3])):
        case(
            "wick::resize_band.out",
            randn(1, 2, 7, 2),
            kind,
            corners,
            *factors,
            geometry,
            reference=resized_band,
        )
case(
    "wick::resize_band.out",
    randn(1, 1, 2, 2),
    1,
    False,
    0.0,
    0.0,
    [4, 0, 8, 6, 4, 2],
    reference=resized_band,
    fails="not that of a band",
)
