"""Tensors for recorded cases. Random ones have few digits, which keeps the recorded files small."""

import math
from typing import Any

import torch

FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
INTS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
REALS = FLOATS + INTS
ALL = (*REALS, torch.bool)
WIDE_UINTS = (torch.uint16, torch.uint32, torch.uint64)
COMPLEX = (torch.complex64, torch.complex128)


def ints(*sizes: int, low: int = -9, high: int = 9, dtype: torch.dtype = torch.int64) -> torch.Tensor:
    if dtype == torch.bool:
        return bools(*sizes)
    return torch.randint(low if dtype.is_signed else max(low, 0), high + 1, sizes).to(dtype)


def bools(*sizes: int) -> torch.Tensor:
    return torch.randint(0, 2, sizes).bool()


def randn(*sizes: int, scale: float = 1, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    if dtype.is_complex:
        return torch.view_as_complex(randn(*sizes, 2, scale=scale, dtype=torch.float64)).to(dtype)
    if not dtype.is_floating_point:
        return ints(*sizes, dtype=dtype)
    return (torch.randn(sizes, dtype=torch.float64).round(decimals=2) * scale).to(dtype)


def rand(*sizes: int, low: float = 0, high: float = 1, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    uniform = torch.rand(sizes, dtype=torch.float64) * (high - low) + low
    return uniform.round(decimals=2).clamp(low, high).to(dtype)


def values(data: Any, dtype: torch.dtype | None = None) -> torch.Tensor:
    return torch.tensor(data, dtype=dtype)


def special(dtype: torch.dtype = torch.float32) -> torch.Tensor:
    if dtype == torch.bool:
        return values([False, True])
    if dtype.is_floating_point or dtype.is_complex:
        return values([math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5], dtype)
    limits = torch.iinfo(dtype)
    negative = [limits.min, limits.min + 1, -1] if dtype.is_signed else []
    return values([*negative, 0, 1, 2, limits.max - 1, limits.max], dtype)


def empty(*sizes: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.zeros(sizes, dtype=dtype)


def in_order(tensor: torch.Tensor, *dim_order: int) -> torch.Tensor:
    inverse = [dim_order.index(dim) for dim in range(tensor.dim())]
    pinned = tensor.permute(dim_order).contiguous().permute(inverse)
    pinned.pinned_order = dim_order
    return pinned
