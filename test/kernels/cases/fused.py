"""wick's fused operators, against the PyTorch operators that they stand for."""

import math

import torch
from torch.nn import functional

from wick_tools.record import case, empty, in_order

INF = math.inf
PLAIN = ("none", -INF, INF)
RELU6 = ("none", 0.0, 6.0)
CURVES = {
    "none": lambda x: x,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "hardsigmoid": functional.hardsigmoid,
    "hardswish": functional.hardswish,
    "sigmoid": torch.sigmoid,
    "silu": functional.silu,
    "tanh": torch.tanh,
}


def eighths(*sizes):
    """Numbers that are short as text, and whose sums are exact."""
    return torch.randint(-12, 13, sizes) / 8


def panels(weights, groups=1, order=(0, 1, 2)):
    """As a saved file has them."""
    columns = weights.movedim(1, -1).flatten(1).unflatten(0, (groups, -1))
    padded = functional.pad(columns, (0, 0, 0, -columns.size(1) % 16))
    return in_order(padded.reshape(-1, 16, columns.size(2)).transpose(1, 2).contiguous(), *order)


def as_in_pytorch(weights, channels, taps=(), groups=1):
    if weights.dim() != 3:
        return weights
    columns = weights.transpose(1, 2).reshape(groups, -1, weights.size(1))[:, : channels // groups]
    return columns.reshape(channels, *taps, -1).movedim(-1, 1)


def finish(sums, residual, curve, low, high, slopes=None):
    result = CURVES[curve]((sums if residual is None else sums + residual).clamp(low, high))
    return result if slopes is None else torch.where(result > 0, result, result * slopes)


def linear(x, weights, channels, bias, *rest):
    sums = functional.linear(x.float(), as_in_pytorch(weights, channels).float(), bias)
    return finish(sums, *rest).to(x.dtype)


def window(taps, stride=(1, 1), dilation=(1, 1), before=(0, 0), after=(0, 0)):
    return [field[axis] for axis in (0, 1) for field in (taps, stride, dilation, before, after)]


def conv2d(x, weights, channels, bias, fields, groups, transposed, residual, curve, low, high, slopes):
    taps, stride, dilation, (top, left), (bottom, right) = zip(fields[:5], fields[5:], strict=True)
    filters = as_in_pytorch(weights, channels, taps, groups).float()
    if transposed:
        whole = functional.conv_transpose2d(x.float(), filters, None, stride, groups=groups)
        sums = functional.pad(whole, (-left, -right, -top, -bottom))
    else:
        padded = functional.pad(x.float(), (left, right, top, bottom))
        sums = functional.conv2d(padded, filters, None, stride, 0, dilation, groups)
    sums = sums if bias is None else sums + bias.view(-1, 1, 1)
    slopes = None if slopes is None else slopes.view(-1, 1, 1)
    return finish(sums, residual, curve, low, high, slopes).to(x.dtype).contiguous()


def separable(x, expansion, expansion_bias, *rest):
    filters, channels, filter_bias, fields = rest[3:7]
    projection, out_channels, bias = rest[10:13]
    if expansion is not None:
        x = conv2d(x, expansion, channels, expansion_bias, *POINTWISE, None, *rest[:3], None)
    filters = as_in_pytorch(filters, channels, fields[::5])
    x = conv2d(x, filters, channels, filter_bias, fields, channels, False, None, *rest[7:10], None)
    return (
        x if projection is None else conv2d(x, projection, out_channels, bias, *POINTWISE, *rest[13:], None)
    )


def linear_dynamic(x, weights, scales, bias, by_row, least_scale, *rest):
    from torchao.quantization.utils import per_token_dynamic_quant

    rounded = per_token_dynamic_quant(x if by_row else x.view(1, -1), eps=least_scale).view(x.shape)
    matrix = weights * scales[:, None] if weights.dtype == torch.int8 else from_nibbles(weights, scales)
    return finish(functional.linear(rounded, matrix, bias), *rest)


def from_nibbles(weights, scales):
    scales = scales.view(len(weights), -1)
    levels = torch.stack([weights & 15, weights >> 4], -1).view(*scales.shape, -1) - 8.0
    return (levels * scales[..., None].float()).flatten(1)


def nibbles(channels, terms, group):
    weights = torch.randint(256, (channels, terms // 2), dtype=torch.uint8)
    scales = (torch.randint(1, 9, (channels, terms // group)) / 64).bfloat16()
    return in_order(weights, 0, 1), in_order(scales, 0, 1)


def int8(channels, terms, scales):
    weights = torch.randint(-128, 128, (channels, terms), dtype=torch.int8)
    return in_order(weights, 0, 1), torch.randint(1, 9, (scales,)) / 64


def in_axes(tensor, axes):
    """As [batch, heads, positions, width]."""
    if len(axes) > 4:
        tensor = tensor.narrow(axes[4], axes[5], 1)
    named = [dim for dim in axes[:4] if dim >= 0]
    others = [dim for dim in range(tensor.dim()) if dim not in named]
    return tensor.permute(*named, *others).reshape([tensor.size(dim) if dim >= 0 else 1 for dim in axes[:4]])


def attention(query, query_axes, key, key_axes, value, value_axes, mask, scale, zeroes_empty_rows, out_axes):
    q, k, v = in_axes(query, query_axes), in_axes(key, key_axes), in_axes(value, value_axes)
    if mask is not None:
        q = q.expand(*torch.broadcast_shapes(q.shape[:3], mask.shape[:-1], (k.size(0), 1, 1)), -1)
    k, v = (x.expand(q.size(0), max(k.size(1), v.size(1)), -1, -1) for x in (k, v))
    out = functional.scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=True)
    if not zeroes_empty_rows and mask is not None:
        out = out.where((mask > -INF).any(-1, keepdim=True), math.nan)
    dims = out_axes if out_axes[0] >= 0 else out_axes[1:]
    out = out if out_axes[0] >= 0 else out.flatten(0, 1)
    return out.permute([dims.index(dim) for dim in range(len(dims))]).contiguous()


def name_of(reference):
    overload = "bias_out" if reference in (linear, conv2d, separable) else "out"
    return f"wick::fused_{reference.__name__}.{overload}"


def check(reference, *arguments):
    case(name_of(reference), *arguments, reference=reference)


def refuses(reference, message, *arguments, rank=4):
    case(name_of(reference), *arguments, out=empty(*[1] * rank), fails=message, torch_accepts=True)


def layer(*sizes, form=lambda weights: weights):
    """The weights, the channels and the bias."""
    return form(eighths(*sizes)), sizes[0], eighths(sizes[0])


NO_EPILOGUE = (None, *PLAIN, None)
for name in CURVES:
    check(linear, eighths(2, 3), *layer(9, 3), None, name, -INF, INF, None)
check(linear, eighths(7, 1, 5), *layer(19, 5, form=panels), eighths(7, 1, 19), "gelu", -1.0, 2.0, None)
check(linear, eighths(2), eighths(70, 2), 70, None, None, *RELU6, None)
check(linear, eighths(3, 2), *layer(18, 2), None, *PLAIN, eighths(18))
check(linear, eighths(0, 2), *layer(1, 2), *NO_EPILOGUE)
check(linear, torch.tensor([[math.nan], [INF], [-INF]]), *layer(16, 1), None, *RELU6, None)
for dtype in (torch.float16, torch.bfloat16):
    check(linear, eighths(2, 3).to(dtype), eighths(17, 3).to(dtype), 17, eighths(17), *NO_EPILOGUE)
    check(linear, eighths(3), panels(eighths(5, 3).to(dtype)), 5, None, *NO_EPILOGUE)
refuses(linear, "so 3 features, but the weights take 2", eighths(3), *layer(1, 2), *NO_EPILOGUE, rank=1)
refuses(
    linear, "the panels for 17 channels", eighths(2), panels(eighths(1, 2)), 17, None, *NO_EPILOGUE, rank=1
)
refuses(linear, "does not make 2 channels", eighths(2), eighths(1, 2), 2, None, *NO_EPILOGUE, rank=1)
refuses(linear, "bias has shape [2]", eighths(2), eighths(1, 2), 1, eighths(2), *NO_EPILOGUE, rank=1)
refuses(linear, "with its residual", eighths(2), *layer(3, 2), eighths(2), *PLAIN, None, rank=1)
refuses(linear, "no activation 'mish'", eighths(2), *layer(1, 2), None, "mish", -INF, INF, None, rank=1)
refuses(linear, "limits are 1 and 0", eighths(2), *layer(1, 2), None, "none", 1.0, 0.0, None, rank=1)


def levels(rows, terms):
    """Whole numbers over a range of 255 steps, so that no level is a tie."""
    ends = torch.tensor([[-100, 155]] * rows)
    return torch.randint(-100, 156, (rows, terms)).index_copy(1, torch.arange(2), ends).float()


BY_ROW = (True, 2**-23, None, *PLAIN)
for rows, terms, group in ((9, 64, 32), (1, 96, 32), (2, 256, 128)):
    x = levels(rows, terms) / 2 ** (torch.arange(rows)[:, None] % 3)
    check(linear_dynamic, x, *nibbles(3, terms, group), eighths(3), *BY_ROW)
check(linear_dynamic, levels(2, 32), nibbles(2, 32, 32)[0], eighths(2), None, *BY_ROW)
check(linear_dynamic, levels(3, 7) / 4, *int8(18, 7, 18), eighths(18), True, 2**-12, eighths(3, 18), *RELU6)
check(
    linear_dynamic,
    levels(1, 10).view(2, 5) / 64,
    *int8(3, 5, 1),
    None,
    False,
    2**-12,
    None,
    "gelu",
    -INF,
    INF,
)
check(linear_dynamic, levels(1, 4) / 4096, *int8(2, 4, 2), None, True, 2**-4, None, *PLAIN)
flat_rows = torch.tensor([0.0, 255 / 64, -255 / 64]).view(3, 1, 1).repeat(1, 1, 64)
check(linear_dynamic, flat_rows, *nibbles(1, 64, 64), None, *BY_ROW)
refuses(linear_dynamic, "a multiple of 32 weights", eighths(32), *nibbles(1, 32, 16), None, *BY_ROW, rank=1)
refuses(linear_dynamic, "so 2 features", eighths(2), *nibbles(1, 64, 32), None, *BY_ROW, rank=1)

SAME = window((3, 3), before=(1, 1), after=(1, 1))
DENSE = (1, False)
POINTWISE = (window((1, 1)), *DENSE)
check(conv2d, eighths(2, 2, 4, 3), *layer(3, 2, 3, 3), SAME, *DENSE, eighths(2, 3, 4, 3), *RELU6, None)
check(
    conv2d, eighths(1, 2, 6, 7), *layer(5, 2, 2, 3, form=panels),
    window((2, 3), (2, 3), (1, 1), (0, 2), (3, 1)), *DENSE, None, "silu", -INF, INF, None,
)  # fmt: skip
check(conv2d, eighths(1, 3, 4, 4), *layer(17, 3, 2, 2), window((2, 2), (2, 2)), *DENSE, *NO_EPILOGUE)
check(conv2d, eighths(2, 3, 2, 2), *layer(4, 3, 1, 1), *POINTWISE, eighths(2, 4, 2, 2), *PLAIN, eighths(4))
check(conv2d, eighths(0, 1, 2, 2), *layer(1, 1, 3, 3), SAME, *DENSE, *NO_EPILOGUE)
DILATED = window((2, 3), (1, 2), (3, 2), (1, 2), (0, 3))
for form in (torch.clone, lambda weights: panels(weights, 2)):
    check(conv2d, eighths(1, 4, 5, 6), *layer(6, 2, 2, 3, form=form), DILATED, 2, False, *NO_EPILOGUE)
check(
    conv2d, eighths(1, 2, 3, 3).half(), *layer(3, 2, 3, 3, form=torch.Tensor.half), SAME, *DENSE, *NO_EPILOGUE
)
for groups, taps, fields in (
    (1, (4, 3), window((4, 3), (2, 2), before=(1, 0), after=(1, -1))),
    (2, (1, 2), window((1, 2), (2, 3))),
):
    filters = eighths(4, 3, *taps)
    check(
        conv2d,
        eighths(2, 4, 2, 3),
        filters,
        3 * groups,
        eighths(3 * groups),
        fields,
        groups,
        True,
        None,
        *RELU6,
        None,
    )
ONE_FILTER = layer(1, 1, 3, 3)
refuses(
    conv2d,
    "so 2 channels, but the weights take 1",
    eighths(1, 2, 1, 1),
    *ONE_FILTER,
    SAME,
    *DENSE,
    *NO_EPILOGUE,
)
refuses(conv2d, "the kernel spans 3", eighths(1, 1, 2, 3), *ONE_FILTER, window((3, 3)), *DENSE, *NO_EPILOGUE)
TURNED = panels(eighths(1, 1, 3, 3), order=(0, 2, 1))
refuses(conv2d, "not in C order", eighths(1, 1, 1, 1), TURNED, 1, None, SAME, *DENSE, *NO_EPILOGUE)
refuses(conv2d, "stride is 0", eighths(1, 1, 3, 3), *ONE_FILTER, window((3, 3), (0, 1)), *DENSE, *NO_EPILOGUE)
refuses(conv2d, "in 2 groups", eighths(1, 1, 3, 3), *ONE_FILTER, SAME, 2, False, *NO_EPILOGUE)
refuses(
    conv2d,
    "leaves nothing",
    eighths(1, 1, 1, 1),
    *ONE_FILTER,
    window((3, 3), before=(3, 0)),
    1,
    True,
    *NO_EPILOGUE,
)

NO_EXPANSION = (None, None, *PLAIN)
check(
    separable,
    eighths(1, 3, 4, 9),
    *NO_EXPANSION,
    *layer(3, 1, 3, 3),
    SAME,
    *RELU6,
    None,
    3,
    None,
    None,
    *PLAIN,
)
check(
    separable, eighths(2, 2, 5, 4), eighths(18, 2, 1, 1), eighths(18), *RELU6,
    *layer(18, 1, 3, 3, form=panels), SAME, *RELU6, *layer(2, 18, 1, 1), eighths(2, 2, 5, 4), *PLAIN,
)  # fmt: skip
check(
    separable, eighths(1, 2, 7, 6), panels(eighths(4, 2, 1, 1)), None, "hardswish", -INF, INF,
    *layer(4, 1, 2, 5), window((2, 5), (3, 2), (1, 1), (1, 2), (0, 1)), "hardswish", -INF, INF,
    None, 4, None, None, *PLAIN,
)  # fmt: skip
check(
    separable,
    eighths(1, 2, 5, 6),
    *NO_EXPANSION,
    *layer(2, 1, 2, 3),
    DILATED,
    *PLAIN,
    None,
    2,
    None,
    None,
    *PLAIN,
)
FILTER = (*ONE_FILTER, SAME, *PLAIN)
refuses(separable, "so 2 channels", eighths(1, 2, 1, 1), *NO_EXPANSION, *FILTER, None, 1, None, None, *PLAIN)
refuses(
    separable, "no expansion", eighths(1, 1, 1, 1), None, None, *RELU6, *FILTER, None, 1, None, None, *PLAIN
)
refuses(separable, "no projection", eighths(1, 1, 1, 1), *NO_EXPANSION, *FILTER, None, 1, None, None, *RELU6)

IN_ORDER, BY_POSITION, MERGED = [0, 1, 2, 3], [0, 2, 1, 3], [-1, 0, 1, 2]
HIDDEN = torch.tensor([[0, -INF, -INF], [-INF, -INF, -INF], [0.5, 0, -INF]])
for zeroes in (True, False):
    operands = [part for _ in range(3) for part in (eighths(2, 3, 2, 2), BY_POSITION)]
    check(attention, *operands, HIDDEN, 0.5, zeroes, BY_POSITION)
together = eighths(1, 3, 3, 2, 2)
check(
    attention, *[part for i in range(3) for part in (together, [0, 3, 1, 4, 2, i])], None, 0.75, True, MERGED
)
check(
    attention, eighths(2, 4, 2, 3), IN_ORDER, eighths(2, 2, 1, 3, 5), [0, 1, 4, 3], eighths(2, 2, 5, 2),
    IN_ORDER, eighths(2, 1, 1, 5), -1.0, True, [3, 1, 0, 2],
)  # fmt: skip
check(
    attention,
    eighths(2, 1, 2),
    MERGED,
    eighths(2, 0, 2),
    MERGED,
    eighths(2, 0, 3),
    MERGED,
    None,
    1.0,
    False,
    MERGED,
)
ONE = (eighths(1, 1, 1, 2), IN_ORDER)
refuses(attention, "do not go together", *ONE, eighths(1, 1, 1, 3), IN_ORDER, *ONE, None, 1.0, True, IN_ORDER)
refuses(
    attention, "leave out dimension 3", eighths(1, 1, 1, 2), MERGED, *ONE, *ONE, None, 1.0, True, IN_ORDER
)
refuses(
    attention,
    "is 3, but must be below 3",
    together,
    [0, 3, 1, 4, 2, 3],
    *ONE,
    *ONE,
    None,
    1.0,
    True,
    IN_ORDER,
)
refuses(attention, "broadcast", *ONE, *ONE, *ONE, eighths(2), 1.0, True, IN_ORDER)

# Any operand may be broadcast, and a mask may have more rows than the query.
for q, k, v, mask in (
    ((2, 2, 2), (1, 2), (2, 1), (1, 3)),
    ((1, 1, 1), (1, 1), (1, 2), (2, 2, 2, 3)),
    ((1, 4, 2), (2, 1), (2, 2), (1, 3)),
):
    operands = [
        part for x in (eighths(*q, 2), eighths(*k, 3, 2), eighths(*v, 3, 2)) for part in (x, IN_ORDER)
    ]
    check(attention, *operands, eighths(*mask), 0.5, True, IN_ORDER)
refuses(
    attention, "do not go together", eighths(2, 1, 1, 2), IN_ORDER, eighths(3, 1, 1, 2), IN_ORDER, *ONE,
    None, 1.0, True, IN_ORDER,
)  # fmt: skip

odd_rows = torch.zeros(6, 64).index_copy(
    1, torch.tensor([5]), torch.tensor([[INF], [-INF], [math.nan], [0], [0], [3e38]])
)
odd_rows[5, 6] = -3e38
for rows in (odd_rows, odd_rows[:4]):
    for weights in (nibbles(3, 64, 32), int8(3, 64, 3)):
        case(
            name_of(linear_dynamic), rows, *weights, eighths(3), *BY_ROW, reference=linear_dynamic, exact=True
        )


# A residual and a product broadcast, as in any sum.
for rows, residual in (((2, 3), (5,)), ((2, 1), (1, 4, 5)), ((1, 1), (2, 3, 1)), ((1, 2), (0, 1, 5))):
    check(linear, eighths(*rows, 2), *layer(5, 2), eighths(*residual), *RELU6, None)
check(linear, eighths(2, 3), *layer(1, 3), eighths(2, 4), *RELU6, None)
for image, residual in (((2, 2, 3, 2), (3, 1, 1)), ((1, 2, 1, 3), (2, 3, 2, 1))):
    check(conv2d, eighths(*image), *layer(3, 2, 3, 3), SAME, *DENSE, eighths(*residual), *RELU6, None)
    filters = (*NO_EXPANSION, *layer(2, 1, 3, 3), SAME, *PLAIN)
    check(separable, eighths(*image), *filters, *layer(3, 2, 1, 1), eighths(*residual), *RELU6)


def causal(*arguments):
    *operands, mask, of_keys, of_queries = arguments[:9]
    added = torch.where(of_keys <= of_queries, 0.0 if mask is None else mask, -INF)
    return attention(
        *operands, added.view(1, 1) if added.dim() == 0 else torch.atleast_2d(added), *arguments[9:]
    )


CAUSAL = "wick::fused_attention.causal_out"
operands = [
    part for x in (eighths(2, 2, 3, 2), eighths(2, 1, 20, 2), eighths(2, 1, 20, 2)) for part in (x, IN_ORDER)
]
for of_keys in (torch.arange(20), torch.arange(20) // 3 - 2, torch.randperm(20)[None], torch.tensor([1])):
    for mask, of_queries in (
        (None, torch.tensor([[0], [17], [-5]])),
        (eighths(2, 1, 1, 20), torch.tensor([3, 40]).view(2, 1, 1, 1)),
    ):
        case(CAUSAL, *operands, mask, of_keys, of_queries, 0.5, mask is None, IN_ORDER, reference=causal)
for of_keys, of_queries, message in (
    (torch.arange(19), torch.tensor(0), "key_positions"),
    (torch.arange(20), torch.arange(3), "query_positions"),
    (torch.arange(20.0), torch.tensor(0), "key_positions has dtype"),
    (torch.arange(20), None, "or of neither"),
):
    arguments = (None, of_keys, of_queries, 1.0, True, IN_ORDER)
    case(CAUSAL, *operands, *arguments, out=empty(1, 1, 1, 1), fails=message, torch_accepts=True)


def lstm_cell(gates, cell):
    """With weights that pass the gates through."""
    size, rows = cell.size(-1), cell.numel() // cell.size(-1)
    state = (torch.zeros(rows, size), cell.view(rows, size))
    results = torch.lstm_cell(gates.view(rows, -1), state, torch.eye(4 * size), torch.zeros(4 * size, size))
    return tuple(result.view(*gates.shape[:-1], size) for result in results)


def gru_cell(input_gates, hidden_gates, hidden):
    """For one row, whose second gates can be a bias."""
    size = hidden.size(-1)
    weights = (
        torch.eye(3 * size),
        torch.zeros(3 * size, size),
        torch.zeros(3 * size),
        hidden_gates.flatten(),
    )
    return torch.gru_cell(input_gates, hidden, *weights).view(*hidden_gates.shape[:-1], size)


for rows, size in (((1, 3), 5), ((1,), 130)):
    check(lstm_cell, eighths(*rows, 4 * size), eighths(rows[-1], size))
    check(gru_cell, eighths(1, 3 * size), eighths(1, 1, 3 * size), eighths(1, size))
refuses(gru_cell, "not 3 for each element", eighths(1, 6), eighths(1, 7), eighths(1, 2), rank=2)


def conv2d_part(x, weights, channels, bias, fields, groups, transposed, *others):
    *activation, slopes, (start, down, across), rest, first, total = others
    inputs = weights.size(0) if transposed else weights.size(1) * groups
    read = functional.interpolate(x[:, start : start + inputs], scale_factor=(down, across), mode="nearest")
    own = conv2d(read, weights, channels, bias, fields, groups, transposed, None, *activation, slopes)
    assert rest is not None or total == channels
    return own if rest is None else torch.cat([rest[:, :first], own, rest[:, first + channels :]], 1)


PART = "wick::fused_conv2d.part_out"
FILTER = (*layer(3, 2, 3, 3), SAME, *DENSE, *RELU6, None)
for source, slot in (
    ([0, 1, 1], (eighths(2, 6, 2, 3), 2, 6)),
    ([1, 2, 1], (None, 0, 3)),
    ([2, 1, 4], (eighths(2, 4, 2, 12), 0, 4)),
):
    case(PART, eighths(2, 4, 2, 3), *FILTER, source, *slot, reference=conv2d_part)
case(PART, eighths(0, 2, 1, 1), *FILTER, [0, 2, 2], None, 0, 3, reference=conv2d_part)
for message, source, slot in (
    ("take 2 of its channels from 1 on", [1, 1, 1], (None, 0, 3)),
    ("cannot enlarge 2 pixels by 3", [0, 3, 1], (None, 0, 3)),
    ("expected 3", [0], (None, 0, 3)),
    ("cannot put 3 channels from 2 on into an image of 4", [0, 1, 1], (None, 2, 4)),
    ("has made that as [1, 4, 2, 1]", [0, 1, 1], (eighths(1, 4, 2, 1), 1, 4)),
):
    arguments = (eighths(1, 2, 2, 2), *FILTER, source, *slot)
    case(PART, *arguments, out=empty(1, 1, 1, 1), fails=message, torch_accepts=True)
