import torch

from wick_tools.record import ints, randn


def quarters(*sizes, dtype=torch.float32):
    """No dtype rounds their products and short sums, so the order of a sum does not matter."""
    if dtype.is_floating_point:
        return (ints(*sizes, low=-4, high=4) / 4).to(dtype)
    return randn(*sizes, dtype=dtype)
