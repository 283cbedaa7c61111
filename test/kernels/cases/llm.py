"""Attention and its caches. linear_test.cc has the sizes that take several blocks."""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from wick_tools.record import ALL, case, ints, rand, randn, values

INF = float("inf")
HALVES = (torch.half, torch.bfloat16)


def attention(query, key, value, start, mask, _dropout, is_causal, scale):
    length = query.shape[1]
    if mask is None:
        key, value = key[:, : start + length], value[:, : start + length]
        if is_causal:
            mask = torch.ones(length, start + length, dtype=torch.bool).tril(start)
    else:
        mask = mask.float()
    heads_first = (x.float().transpose(1, 2) for x in (query, key, value))
    with sdpa_kernel(SDPBackend.MATH):  # The fused kernel turns a row of NaN into zeros.
        result = torch.nn.functional.scaled_dot_product_attention(
            *heads_first, mask, scale=scale, enable_gqa=True
        )
    return result.transpose(1, 2).to(query.dtype)


def update_cache(value, cache, start, indices=None):
    if indices is None:
        cache[:, start : start + value.shape[1]] = value
    else:
        cache[torch.arange(len(cache))[:, None], indices] = value
    return torch.zeros(())  # The dummy out.


def attention_with_cache(query, key, value, key_cache, value_cache, start, _length, *rest):
    update_cache(key, key_cache, start)
    update_cache(value, value_cache, start)
    return attention(query, key_cache, value_cache, start, *rest)


def quantized_attention(*arguments):
    *parameters, sequence_last = arguments[8:]
    triples = zip(arguments[:3], parameters[::2], parameters[1::2], strict=True)
    floats = [(x.float() - zero) * scale for x, zero, scale in triples]
    swap = (lambda x: x.transpose(1, 2)) if sequence_last else (lambda x: x)
    return swap(attention(*map(swap, floats), *arguments[3:8]))


def attends(query, cache, start=0, mask=None, is_causal=False, scale=None, dtype=torch.float32):
    rest = (mask, 0.0, is_causal, scale)
    q, k, v = (randn(*shape, dtype=dtype) for shape in (query, cache, cache))
    case("llama::custom_sdpa.out", q, k, v, start, *rest, reference=attention)
    new = [randn(*query[:2], *cache[2:], dtype=dtype) for _ in range(2)]
    case(
        "llama::sdpa_with_kv_cache.out", q, *new, k, v, start, query[1], *rest, reference=attention_with_cache
    )


for is_causal in (False, True):
    attends((2, 3, 2, 4), (2, 5, 2, 4), is_causal=is_causal)
    attends((1, 3, 4, 3), (1, 6, 2, 3), start=2, is_causal=is_causal, scale=0.7)
    attends((1, 1, 3, 9), (1, 10, 1, 9), start=9, is_causal=is_causal)
attends((2, 2, 2, 3), (2, 4, 1, 3), start=1, mask=randn(2, 4))
attends((1, 3, 1, 2), (1, 3, 1, 2), mask=values([[0.0, -INF, -INF], [-INF, -INF, -INF], [-INF, 1.0, 0.0]]))
attends((1, 2, 1, 2), (1, 3, 1, 2), scale=300.0)
attends((1, 0, 2, 2), (1, 3, 2, 2), start=1)
for dtype in HALVES:
    attends((1, 2, 2, 4), (1, 4, 1, 4), start=1, is_causal=True, dtype=dtype)
    attends((1, 2, 2, 4), (1, 4, 1, 4), mask=randn(2, 4), dtype=dtype)
    attends((1, 2, 2, 4), (1, 4, 1, 4), mask=randn(2, 4, dtype=dtype), dtype=dtype)
with_nan = randn(1, 2, 1, 2)
with_nan[0, 1, 0, 0] = float("nan")
case(
    "llama::custom_sdpa.out",
    with_nan,
    randn(1, 2, 1, 2),
    randn(1, 2, 1, 2),
    0,
    None,
    0.0,
    False,
    None,
    reference=attention,
)


def refuses(name, message, *arguments):
    case(f"llama::{name}.out", *arguments, fails=message, torch_accepts=True)


def refuses_attention(message, query=(1, 2, 2, 3), key=(1, 4, 2, 3), start=0, mask=None, is_causal=False):
    refuses(
        "custom_sdpa", message, randn(*query), randn(*key), randn(*key), start, mask, 0.0, is_causal, None
    )


refuses_attention("2 positions from start_pos 3 do not fit the cache, which holds 4", start=3)
refuses_attention("do not fit the cache", start=2**63 - 1)
refuses_attention("start_pos is -1", start=-1)
refuses_attention("no multiple of the key's 3", key=(1, 4, 3, 3))
refuses_attention("key has shape", key=(1, 4, 2, 2))
refuses_attention("query", query=(2, 2, 3))
refuses_attention("attn_mask", mask=randn(2, 3))
refuses_attention("cannot be combined", mask=randn(2, 4), is_causal=True)
refuses("custom_sdpa", "int64", *[ints(1, 1, 1, 2)] * 3, 0, None, 0.0, False, None)
new, caches = [randn(1, 1, 1, 2)] * 3, [randn(1, 3, 1, 2)] * 2
refuses("sdpa_with_kv_cache", "3 positions from start_pos 1", *new, *caches, 1, 3, None, 0.0, True, None)


def quantized(query, cache):
    shapes = (query, cache, cache)
    parameters = []
    for shape in shapes:
        parameters += [ints(*shape[:3], 1, dtype=torch.int8), rand(*shape[:3], 1, low=0.01, high=0.03)]
    return [ints(*shape, low=-128, high=127, dtype=torch.int8) for shape in shapes], parameters


for query, cache, sequence_last in [((2, 3, 2, 9), (2, 5, 1, 9), False), ((2, 4, 3, 3), (2, 2, 5, 3), True)]:
    vectors, parameters = quantized(query, cache)
    for mask in (None, randn(3, 5)):
        arguments = [*vectors, 1, mask, 0.0, mask is None, None, *parameters, sequence_last]
        case("llama::custom_quantized_sdpa.out", *arguments, reference=quantized_attention)
vectors, parameters = quantized((1, 1, 1, 2), (1, 2, 1, 2))
for message, last in [("value lacks its scales", None), ("value: scales has shape", randn(1, 1, 1, 1))]:
    refuses(
        "custom_quantized_sdpa", message, *vectors, 0, None, 0.0, False, None, *parameters[:5], last, False
    )

for dtype in ALL:
    value, cache = randn(2, 2, 1, 2, dtype=dtype), randn(2, 4, 1, 2, dtype=dtype)
    case("llama::update_cache.out", value, cache, 2, reference=update_cache, shape_only=True)
    case(
        "llama::update_cache_with_indices.out",
        value,
        cache,
        9,
        values([[3, 0], [1, 2]]),
        reference=update_cache,
        shape_only=True,
    )
value, cache = randn(1, 2, 2, 2), randn(1, 3, 2, 2)
case("llama::update_cache.out", randn(1, 0, 2, 2), cache, 3, reference=update_cache, shape_only=True)
refuses("update_cache", "do not fit the cache", value, cache, 2)
refuses("update_cache", "value has shape", randn(1, 2, 1, 2), cache, 0)
refuses("update_cache", "dtype", value.half(), cache, 0)
refuses("update_cache_with_indices", "index 3 is outside", value, cache, 0, values([[0, 3]]))
refuses("update_cache_with_indices", "index -1 is outside", value, cache, 0, values([[0, -1]]))
refuses("update_cache_with_indices", "indices", value, cache, 0, values([0, 1]))
