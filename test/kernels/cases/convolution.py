"""Convolutions and their gradients. linear_test.cc has the sizes that take several blocks."""

import torch
from _quarters import quarters

from wick_tools.record import case, randn


def options(axes, stride=1, padding=0, dilation=1, transposed=False, output_padding=0, groups=1):
    def each(value):
        return value if isinstance(value, list) else [value] * axes

    return each(stride), each(padding), each(dilation), transposed, each(output_padding), groups


def operands(image, weight, dtype, keywords):
    rest = options(len(image) - 2, **keywords)
    channels = weight[1] * rest[-1] if keywords.get("transposed") else weight[0]
    return [quarters(*shape, dtype=dtype) for shape in (image, weight, (channels,))], rest


def forward(image, weight, dtype=torch.float32, bias=True, **keywords):
    (x, w, b), rest = operands(image, weight, dtype, keywords)
    case("aten::convolution.out", x, w, b if bias else None, *rest)


def backward(image, weight, dtype=torch.float32, **keywords):
    (x, w, b), rest = operands(image, weight, dtype, keywords)
    gradient = quarters(*torch.convolution(x.float(), w.float(), None, *rest).shape, dtype=dtype)
    case("aten::convolution_backward.out", gradient, x, w, [len(b)], *rest, [True] * 3)


def refuses(message, image, weight, bias=None, **keywords):
    rest = options(len(weight) - 2, **keywords)
    case("aten::convolution.out", randn(*image), randn(*weight), bias, *rest, fails=message)


GEOMETRIES = [
    ((2, 2, 7), (3, 2, 3), {}),
    ((1, 4, 9), (6, 2, 2), {"stride": 3, "padding": 2, "dilation": 2, "groups": 2}),
    ((2, 2, 4, 5), (5, 2, 3, 3), {"padding": 1}),
    ((1, 2, 6, 7), (2, 2, 3, 2), {"stride": [2, 1], "padding": [0, 2], "dilation": [1, 3]}),
    ((2, 4, 3, 3), (6, 2, 1, 1), {"groups": 2}),
    ((1, 3, 4, 4), (2, 3, 1, 1), {"stride": 2}),
    ((1, 2, 2, 2), (2, 2, 1, 1), {"padding": 2}),
    ((1, 2, 3, 3), (2, 2, 3, 3), {}),
    ((1, 2, 3, 4, 3), (2, 2, 2, 3, 2), {"stride": [1, 2, 1], "padding": [1, 1, 0], "dilation": [2, 1, 1]}),
    # Depthwise.
    ((2, 3, 5, 5), (3, 1, 3, 3), {"padding": 1, "groups": 3}),
    ((1, 2, 7, 9), (4, 1, 3, 2), {"stride": 2, "padding": 1, "dilation": 2, "groups": 2}),
    ((1, 2, 2, 2), (2, 1, 2, 2), {"padding": 3, "groups": 2}),
    ((1, 3, 11), (3, 1, 4), {"stride": 3, "groups": 3}),
    ((1, 2, 3, 3, 3), (2, 1, 2, 2, 2), {"groups": 2}),
    # Transposed.
    ((2, 2, 4), (2, 3, 3), {"transposed": True, "stride": 2, "padding": 1, "output_padding": 1}),
    ((1, 4, 3, 2), (4, 1, 2, 3), {"transposed": True, "stride": [3, 1], "dilation": [1, 2], "groups": 2}),
    ((1, 2, 3, 3), (2, 2, 1, 1), {"transposed": True}),
    ((1, 2, 3, 3), (2, 2, 2, 2), {"transposed": True, "padding": 1, "dilation": 2, "output_padding": 1}),
    ((1, 2, 2, 1, 2), (2, 2, 2, 2, 2), {"transposed": True, "stride": 2, "padding": [0, 0, 1]}),
]
for image, weight, keywords in GEOMETRIES:
    forward(image, weight, **keywords)
    forward(image, weight, bias=False, **keywords)
    backward(image, weight, **keywords)

for dtype in (torch.float64, torch.half, torch.bfloat16, torch.int64):
    forward((1, 2, 3, 3), (2, 2, 2, 2), dtype, padding=1)
    forward((1, 2, 3, 3), (2, 1, 2, 2), dtype, groups=2)
    forward((1, 2, 2, 2), (2, 2, 2, 2), dtype, transposed=True)
    if dtype.is_floating_point:
        backward((1, 2, 3, 3), (2, 2, 2, 2), dtype)
for dtype in (torch.int32, torch.int8, torch.uint8):
    forward((1, 2, 3, 3), (2, 2, 2, 2), dtype)
for dtype in (torch.complex64, torch.complex128):
    x, w, b = (randn(*shape, dtype=dtype) for shape in [(1, 2, 3, 3), (2, 2, 2, 2), (2,)])
    for transposed, function in [(False, torch.conv2d), (True, torch.conv_transpose2d)]:
        rest = options(2, transposed=transposed)
        case("aten::convolution.out", x, w, b, *rest, reference=lambda *a, f=function: f(*a[:3]))

forward((1, 2, 4, 4), (2, 2, 2, 2), stride=[2], padding=[1], dilation=[1])
forward((0, 2, 3, 3), (4, 2, 2, 2))
backward((0, 2, 3, 3), (4, 2, 2, 2))

refuses("has 3 channels", (1, 3, 4, 4), (2, 2, 2, 2))
refuses("3 groups", (1, 6, 4, 4), (2, 2, 2, 2), groups=3)
refuses("0 groups", (1, 2, 4, 4), (2, 2, 2, 2), groups=0)
refuses("the kernel spans 5", (1, 2, 4, 4), (2, 2, 3, 3), dilation=2)
refuses("stride is 0", (1, 2, 4, 4), (2, 2, 2, 2), stride=0)
refuses("padding is -1", (1, 2, 4, 4), (2, 2, 2, 2), padding=-1)
refuses("stride has 3 values", (1, 2, 4, 4), (2, 2, 2, 2), stride=[1, 1, 1])
refuses("bias", (1, 2, 4, 4), (2, 2, 2, 2), randn(3))
refuses("input", (2, 4, 4), (2, 2, 2, 2))
refuses("output_padding is 2", (1, 2, 4, 4), (2, 2, 2, 2), transposed=True, stride=2, output_padding=2)
refuses("leaves an output of size -1", (1, 2, 2, 2), (2, 2, 2, 2), transposed=True, padding=2)
wrong_gradient = [randn(1, 2, 2), randn(1, 2, 4), randn(2, 2, 2), None, *options(1), [True] * 3]
case("aten::convolution_backward.out", *wrong_gradient, fails="grad_output")
