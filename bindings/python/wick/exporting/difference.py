"""How far a result is from PyTorch's."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

# As shares of a result's largest element. Float32 sums are off by about 1e-5, and Winograd's by up to 3e-4.
TOLERANCES = {torch.float16: 2e-2, torch.bfloat16: 1e-1}
FLOAT_TOLERANCE = 1e-3
# A result whose terms cancel is all rounding error, so no result counts as smaller than this.
LEAST_MAGNITUDE = 1e-3
# Larger elements are masks. They would hide every error in the rest.
MOST_MAGNITUDE = 1e8


def as_tensor(value: Any) -> Tensor:
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value if value.flags.writeable else value.copy())
    return torch.as_tensor(math.nan if value is None else value)


def is_exact(tensor: Tensor) -> bool:
    return not (tensor.is_floating_point() or tensor.is_complex())


def widened(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor.resolve_conj()).double() if tensor.is_complex() else tensor.double()


def magnitude(want: Tensor) -> float:
    sizes = widened(want).abs()
    ordinary = sizes[sizes < MOST_MAGNITUDE]
    return max(ordinary.max().item() if ordinary.numel() else 0, LEAST_MAGNITUDE)


def relative_error(got: Tensor, want: Tensor) -> float:
    """The largest error, as a share of the largest element. A NaN must be a NaN, and an infinity the same."""
    if got.shape != want.shape or got.is_complex() != want.is_complex():
        return math.inf
    if is_exact(want) and is_exact(got) and torch.equal(got.long(), want.long()):
        return 0
    scale, got, want = magnitude(want), widened(got), widened(want)
    errors = ((got - want).abs() / want.abs().clamp(min=scale)).nan_to_num(math.inf, math.inf)
    errors[(got == want) | (got.isnan() & want.isnan())] = 0
    return errors.max().item() if errors.numel() else 0


def default_tolerance(module: torch.nn.Module, values: list[Any]) -> float:
    """That of the narrowest float among the module's tensors and these."""
    tensors = (*module.parameters(), *module.buffers(), *filter(torch.is_tensor, values))
    return max((TOLERANCES.get(x.dtype, FLOAT_TOLERANCE) for x in tensors), default=FLOAT_TOLERANCE)
