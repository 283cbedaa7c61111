"""wick's integer operators, against PyTorch's float64 operators on the centred integers."""

import math

import torch
from torch.nn import functional

from wick_tools.record import case, empty, values

INT8, UINT8 = torch.int8, torch.uint8
WHOLE = (-3, -128, 127)  # The output's zero point and limits.


def levels(*sizes, dtype=INT8):
    return torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max + 1, sizes).to(dtype)


def scales(count, size=2e-3):
    return (torch.rand(count) + 0.5) * size


def bias(count):
    return torch.randint(-9999, 9999, (count,), dtype=torch.int32)


def check(name, steps, *arguments, dtype=INT8):
    """`steps` takes the centred input and the arguments before the output's."""

    def reference(x, zero_point, *rest):
        *own, out_zero_point, low, high = rest
        return (steps(x.double() - zero_point, *own).round() + out_zero_point).clamp(low, high).to(dtype)

    case(f"wick::integer_{name}.out", *arguments, reference=reference)


def refuses(name, message, *arguments, rank=1):
    out = empty(*[1] * rank, dtype=INT8)
    case(f"wick::integer_{name}.out", *arguments, out=out, fails=message, torch_accepts=True)


def convolution(x, weight, offsets, stride, padding, dilation, groups, factors):
    convolve = functional.conv1d if x.dim() == 3 else functional.conv2d
    offsets = None if offsets is None else offsets.double()
    sums = convolve(x, weight.double(), offsets, stride, padding, dilation, groups)
    return sums * factors.double().view(-1, *[1] * (x.dim() - 2))


for image, kernel, *options in (
    ((2, 3, 5, 4), (4, 3, 3, 3), [1, 1], [1, 1], [1, 1], 1),
    ((1, 4, 6, 5), (6, 2, 2, 3), [2, 1], [0, 2], [1, 2], 2),
    ((1, 3, 5, 5), (6, 1, 3, 3), [2], [1], [1], 3),
    ((1, 5, 2, 2), (2, 5, 1, 1), [1], [2], [1], 1),
    ((2, 2, 9), (3, 2, 3), [2], [3], [3], 1),
    ((0, 2, 4), (3, 2, 3), [1], [0], [1], 1),
):
    n = kernel[0]
    check(
        "convolution", convolution, levels(*image), 7, levels(*kernel), bias(n), *options, scales(n), *WHOLE
    )
    unsigned = (levels(*image, dtype=UINT8), 130, levels(*kernel), None)
    check("convolution", convolution, *unsigned, *options, scales(1), 9, 9, 200, dtype=UINT8)

ROW, FILTER, PLAIN = levels(1, 2, 4), levels(2, 2, 3), ([1], [0], [1])
for message, *arguments in (
    ("0 groups", ROW, 0, FILTER, None, *PLAIN, 0, scales(2)),
    ("takes 4", ROW, 0, FILTER, None, *PLAIN, 2, scales(2)),
    ("kernel spans 5", ROW, 0, FILTER, None, [1], [0], [2], 1, scales(2)),
    ("padded input", ROW, 0, FILTER, None, [1], [2**31 - 1], [1], 1, scales(2)),
    ("stride", ROW, 0, FILTER, None, [0], [0], [1], 1, scales(2)),
    ("scales", ROW, 0, FILTER, None, *PLAIN, 1, scales(3)),
    ("bias", ROW, 0, FILTER, bias(3), *PLAIN, 1, scales(2)),
    ("for each output channel", ROW, 0, levels(0, 2, 3), None, *PLAIN, 1, scales(1)),
):
    refuses("convolution", message, *arguments, *WHOLE, rank=3)


def linear(x, weight, offsets, factors):
    return (
        functional.linear(x, weight.double(), None if offsets is None else offsets.double())
        * factors.double()
    )


for sizes in ((7,), (3, 7), (2, 2, 7), (0, 7)):
    check("linear", linear, levels(*sizes), -128, levels(4, 7), bias(4), scales(4), *WHOLE)
EXTREMES = values([2**31 - 1, -(2**31)], dtype=torch.int32)
for scale in (0.0, 1e-42, 1e-13, 3e-8, 65536.0):
    check("linear", linear, levels(3), 127, levels(2, 3), EXTREMES, values([scale]), *WHOLE)
for scale in (-1.0, 65537.0, math.inf, math.nan):
    refuses("linear", "expected 0 to 65536", levels(3), 0, levels(1, 3), None, values([scale]), *WHOLE)
refuses("linear", "takes 4", levels(3), 0, levels(1, 4), None, scales(1), *WHOLE)


def add(x, other, other_zero_point, scale, other_scale):
    return x * scale + (other.double() - other_zero_point) * other_scale


for left, right in (((2, 3, 2, 2), (2, 3, 2, 2)), ((2, 1, 3), (4, 1)), ((), (3,)), ((0, 2), (2,))):
    check("add", add, levels(*left), 5, levels(*right, dtype=UINT8), 99, 0.43717, 0.71139, *WHOLE)
refuses("add", "broadcast", levels(2), 0, levels(3), 0, 1.0, 1.0, *WHOLE)

for scale in (0.0, 0.5, 1.0, 1.37131, 65536.0):
    check("rescale", torch.mul, levels(2, 9), 4, scale, -20, -20, 100)
refuses("rescale", "zero point of input is 128", levels(1), 128, 1.0, *WHOLE)
refuses("rescale", "maximum of out is 255", levels(1), 0, 1.0, 0, 0, 255)
refuses("rescale", "above its maximum", levels(1), 0, 1.0, 0, 2, 1)
refuses("rescale", "expected 0 to 65536", levels(1), 0, math.nan, *WHOLE)
refuses("rescale", "expected int8 or uint8", values([1.0]), 0, 1.0, *WHOLE)


def max_pool(x, *options):
    return functional.max_pool2d(x.double(), *options).to(x.dtype)


def avg_pool(x, *rest):
    return functional.avg_pool2d(x, *rest[:-1]) * rest[-1]


for image, *window, ceil_mode in (
    ((2, 2, 4, 4), [2, 2], [], [0, 0], False),
    ((2, 6, 5), [3, 2], [2, 2], [1, 1], True),
):
    for dtype, dilation in ((INT8, [1]), (UINT8, [1, 2])):
        arguments = (levels(*image, dtype=dtype), *window, dilation, ceil_mode)
        case("wick::integer_max_pool2d.out", *arguments, reference=max_pool)
    for counts_padding in (False, True):
        check("avg_pool2d", avg_pool, levels(*image), 11, *window, ceil_mode, counts_padding, 1.37131, *WHOLE)
refuses("max_pool2d", "more than half", levels(1, 2, 2), [2], [1], [2], [1], False, rank=3)
HUGE = ([2**16], [2**16], [2**15], False, True)
refuses("avg_pool2d", "it averages", levels(1, 1, 1), 0, *HUGE, 1.0, *WHOLE, rank=3)


def mean(x, dims, keepdim, scale):
    return x.mean(dims, keepdim) * scale


for dims, keepdim in (([-1, -2], True), ([1], False), ([0, 1, 2, 3], False)):
    check("mean", mean, levels(2, 3, 3, 2), -9, dims, keepdim, 1.37131, *WHOLE)
refuses("mean", "neighbouring", levels(1, 1, 1), 0, [0, 2], False, 1.0, *WHOLE)


def look_up(x, table):
    return table[x.view(UINT8).long()]


for source, result in ((INT8, INT8), (UINT8, INT8), (INT8, UINT8)):
    case(
        "wick::integer_table.out", levels(3, 2, 7, dtype=source), levels(256, dtype=result), reference=look_up
    )
refuses("table", "table has shape [255]", levels(1), levels(255), rank=1)


def convolution_part(x, zero_point, *others):
    *own, out_zero_point, low, high, rest, first, _ = others
    made = (convolution(x.double() - zero_point, *own).round() + out_zero_point).clamp(low, high).to(INT8)
    return torch.cat([rest[:, :first], made, rest[:, first + made.size(1) :]], 1)


PART = "wick::integer_convolution.part_out"
for groups in (1, 4):
    operands = (
        levels(2, 4, 3, 2),
        7,
        levels(4, 4 // groups, 3, 3),
        bias(4),
        [1],
        [1],
        [1],
        groups,
        scales(4),
    )
    case(PART, *operands, *WHOLE, levels(2, 7, 3, 2), 2, 7, reference=convolution_part)
case(
    PART,
    *operands,
    *WHOLE,
    None,
    4,
    7,
    out=empty(1, 1, 1, 1, dtype=INT8),
    fails="cannot put 4 channels",
    torch_accepts=True,
)
