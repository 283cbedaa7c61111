"""The quantized operators. Those that only ExecuTorch has are written out from their definitions."""

import math

import torch
import torch.ao.quantization.fx._decomposed  # Defines torch.ops.quantized_decomposed.

from wick_tools.record import FLOATS, case, empty, ints, rand, randn, values

OPS = torch.ops.quantized_decomposed
INT8, UINT8 = (-128, 127, torch.int8), (0, 255, torch.uint8)
RANGES = (INT8, UINT8, (-7, 7, torch.int8), (-(2**15), 2**15 - 1, torch.int16), (0, 2**16 - 1, torch.uint16))
INT32 = (-(2**31), 2**31 - 1, torch.int32)
HALVES = torch.cat([torch.arange(-9, 10) / 4, values([math.inf, -math.inf, 1e9, -1e9, -0.0])])


def check(name, reference, *arguments, **options):
    case(f"quantized_decomposed::{name}", *arguments, reference=reference, **options)


def refuses(name, *arguments, out, message):
    case(f"quantized_decomposed::{name}", *arguments, out=out, fails=message, torch_accepts=True)


def out_dtype_by_name(operator):
    return lambda *arguments: operator(*arguments[:-1], out_dtype=arguments[-1])


def levels(*sizes, limits=INT8):
    return torch.randint(limits[0], limits[1] + 1, sizes).to(limits[2])


def scales(*sizes, dtype=torch.float64):
    return rand(*sizes, low=0.01, high=0.1, dtype=dtype)


DEQUANTIZE = out_dtype_by_name(OPS.dequantize_per_tensor.default)
for limits in RANGES:
    check("quantize_per_tensor.out", OPS.quantize_per_tensor.default, HALVES, 0.5, 3, *limits)
    check(
        "dequantize_per_tensor.out", DEQUANTIZE, levels(11, limits=limits), 0.1, 3, *limits, None, exact=True
    )
check("quantize_per_tensor.out", OPS.quantize_per_tensor.default, randn(2, 3), 1e-4, 0, *INT32)
check("dequantize_per_tensor.out", DEQUANTIZE, ints(3, dtype=torch.int32) * 9999, 1e-4, 0, *INT32, None)
for dtype in (torch.float32, torch.float16, torch.bfloat16):
    check(
        "quantize_per_tensor.out",
        OPS.quantize_per_tensor.default,
        randn(2, 3, 2, 2, dtype=dtype),
        0.03,
        -5,
        *INT8,
    )
    check("dequantize_per_tensor.out", DEQUANTIZE, levels(1, 3, 2, 2), 0.03, -5, *INT8, dtype)
check("quantize_per_tensor.out", OPS.quantize_per_tensor.default, empty(0, 2), 0.5, 0, *INT8)
check("quantize_per_tensor.out", OPS.quantize_per_tensor.default, randn(), 0.5, 0, *INT8)
check("quantize_per_tensor.Tensor_out", OPS.quantize_per_tensor.tensor, randn(9), scales(1), ints(1), *INT8)
check(
    "dequantize_per_tensor.Tensor_out",
    out_dtype_by_name(OPS.dequantize_per_tensor.tensor),
    *(levels(9, limits=UINT8), scales(), ints(), *UINT8, None),
)

for axis, count in enumerate((2, 3, 2, 4)):
    for dtype in (torch.float64, torch.float32):
        parameters = (scales(count, dtype=dtype), ints(count) if axis else None, axis, *INT8)
        check(
            "dequantize_per_channel.out",
            out_dtype_by_name(OPS.dequantize_per_channel),
            levels(2, 3, 2, 4),
            *parameters,
            None,
        )
        check(
            "quantize_per_channel.out",
            OPS.quantize_per_channel,
            randn(2, 3, 2, 4),
            parameters[0],
            ints(count),
            axis,
            *INT8,
        )
for dtype in (torch.float64, torch.float32):
    parameters = (scales(2, 2, 1, dtype=dtype), ints(2, 2, 1), *INT8)
    check("quantize_per_token.out", OPS.quantize_per_token, randn(2, 2, 9), *parameters)
    check("dequantize_per_token.out", OPS.dequantize_per_token, levels(2, 2, 9), *parameters, torch.float32)
check("quantize_per_token.out", OPS.quantize_per_token, HALVES[None], values([[0.5]]), values([[3]]), *INT8)

BYTES = empty(2, dtype=torch.int8)
refuses(
    "quantize_per_tensor.out",
    randn(2),
    0.5,
    0,
    0,
    255,
    torch.int8,
    out=BYTES,
    message="0 to 255 are not a range of int8",
)
refuses("quantize_per_tensor.out", randn(2), 0.5, 0, 0, 127, torch.uint8, out=BYTES, message="has dtype int8")
refuses("quantize_per_tensor.out", ints(2), 0.5, 0, *INT8, out=BYTES, message="dtype int64")
refuses(
    "quantize_per_channel.out",
    randn(2),
    scales(3),
    ints(2),
    0,
    *INT8,
    out=BYTES,
    message="3 scales, expected 2",
)
refuses(
    "dequantize_per_channel.out",
    BYTES,
    scales(2),
    ints(1),
    0,
    *INT8,
    None,
    out=empty(2),
    message="1 zero points",
)

for x in (randn(2, 9), rand(5, low=1, high=2), -rand(5, low=1, high=2), empty(3), randn(3, scale=1e-9)):
    for low, high, dtype in (INT8, UINT8):
        check("choose_qparams.Tensor_out", OPS.choose_qparams.tensor, x, low, high, 2**-23, dtype)
    check("choose_qparams_per_token_asymmetric.out", OPS.choose_qparams_per_token_asymmetric, x, torch.int8)
for dtype in (torch.float32, torch.float16, torch.bfloat16):
    check(
        "choose_qparams_per_token_asymmetric.out",
        OPS.choose_qparams_per_token_asymmetric,
        randn(2, 3, 4, dtype=dtype),
        torch.int8,
    )
CHOICE = (empty(1, dtype=torch.float64), ints(1))
refuses("choose_qparams.Tensor_out", empty(0), 0, 255, 1e-7, torch.uint8, out=CHOICE, message="empty")
refuses(
    "choose_qparams.Tensor_out", values([1, math.nan]), 0, 255, 1e-7, torch.uint8, out=CHOICE, message="NaN"
)


def add(a, a_scale, a_zero, _a_low, _a_high, b, b_scale, b_zero, _b_low, _b_high, *output):
    total = (a.float() - a_zero) * a_scale + (b.float() - b_zero) * b_scale
    return OPS.quantize_per_tensor.default(total, *output, a.dtype)


for limits in (INT8, UINT8):
    a, b = ((levels(2, 9, limits=limits), scale, 4, *limits[:2]) for scale in (0.03, 0.07))
    check("add.out", add, *a, *b, 0.09, 1, *limits[:2])
refuses(
    "add.out",
    BYTES,
    1.0,
    0,
    0,
    1,
    levels(3),
    1.0,
    0,
    0,
    1,
    1.0,
    0,
    0,
    1,
    out=BYTES,
    message="b has shape [3]",
)


def decoded(weight, row_scales, zero_points):
    def spread(parameters):
        groups = parameters.reshape(len(weight), -1).float()
        columns = weight.shape[1]
        return groups.repeat_interleave(-(-columns // groups.shape[1]), 1)[:, :columns]

    return (weight.float() - (0 if zero_points is None else spread(zero_points))) * spread(row_scales)


SHIFTS = {"byte": None, "4bit": (4, 0), "2bit": (0, 2, 4, 6)}


def embedding(kind):
    def reference(weight, row_scales, zero_points, _low, _high, indices, dtype=None):
        if shifts := SHIFTS[kind]:
            count = 2 ** (8 // len(shifts))
            weight = torch.stack(
                [(weight.int() >> shift) % count - count // 2 for shift in shifts], -1
            ).flatten(1)
        return (
            decoded(weight, row_scales, zero_points)[indices]
            .to(row_scales.dtype)
            .to(dtype or row_scales.dtype)
        )

    return reference


for kind in SHIFTS:
    table, rows = levels(3, 4, limits=UINT8), values([[2, 0], [2, 1]])
    check(f"embedding_{kind}.out", embedding(kind), table, scales(3).float(), None, 0, 255, rows)
    check(
        f"embedding_{kind}.out",
        embedding(kind),
        table,
        scales(3, 2).half(),
        ints(3, 2).half(),
        0,
        255,
        rows[0].int(),
    )
    for dtype in FLOATS:
        check(
            f"embedding_{kind}.dtype_out",
            embedding(kind),
            table,
            scales(3, 4).float(),
            None,
            0,
            255,
            values(1),
            dtype,
        )
    for index in (3, -1):
        arguments = (table, scales(3).float(), None, 0, 255, values([index]))
        out = embedding(kind)(*arguments[:-1], values([0]))
        refuses(f"embedding_{kind}.out", *arguments, out=out, message=f"index {index} is out of range")
check(
    "embedding_byte.out",
    embedding("byte"),
    levels(2, 3),
    scales(2).float(),
    ints(2).float(),
    -128,
    127,
    values([1]),
)
check(
    "embedding_4bit.out",
    embedding("4bit"),
    levels(1, 270, limits=UINT8),
    2.0 ** ints(1, 3, low=0, high=2),
    None,
    -8,
    7,
    values([0]),
)
refuses(
    "embedding_byte.out",
    levels(2, 3),
    scales(2, 2),
    None,
    0,
    1,
    ints(0),
    out=empty(0, 3),
    message="into 2 groups",
)
refuses(
    "embedding_byte.out",
    levels(2, 3),
    scales(3),
    None,
    0,
    1,
    ints(0),
    out=empty(0, 3),
    message="scales has shape [3]",
)


def mixed_mm(x, *table):
    return (x.float() @ decoded(*table)).to(x.dtype)


def mixed_linear(x, weight, row_scales, zero_points, dtype):
    return (x.float() @ decoded(weight, row_scales, zero_points).T).to(dtype or x.dtype)


for dtype in (torch.float32, torch.float16):
    check("mixed_mm.out", mixed_mm, randn(2, 3, dtype=dtype), levels(3, 5), scales(3, dtype=dtype), None)
    check(
        "mixed_linear.out",
        mixed_linear,
        randn(2, 5, dtype=dtype),
        levels(3, 5),
        scales(3, dtype=dtype),
        None,
        None,
    )
check("mixed_mm.out", mixed_mm, randn(1, 2), levels(2, 3), scales(2).float(), ints(2).float())
check(
    "mixed_linear.out",
    mixed_linear,
    randn(2, 5),
    levels(3, 5),
    scales(3, 2).float(),
    ints(3, 2).float(),
    torch.float16,
)
check(
    "mixed_linear.out",
    mixed_linear,
    ints(1, 520).float(),
    ints(1, 520, dtype=torch.int8),
    values([[0.5, 2.0]]),
    None,
    None,
)
refuses(
    "mixed_mm.out",
    randn(2, 2),
    levels(3, 2),
    scales(3),
    None,
    out=empty(2, 2),
    message="cannot multiply [2, 2] by [3, 2]",
)
