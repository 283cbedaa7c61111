"""Fourier transforms."""

import torch

from wick_tools.record import case, empty, ints, randn

C64, C128 = torch.complex64, torch.complex128
# Each radix, their mixtures, the largest direct prime and two that take Bluestein's algorithm.
LENGTHS = (1, 2, 3, 4, 5, 8, 12, 30, 31, 37, 49, 74)

for length in LENGTHS:
    case("aten::_fft_c2c.out", randn(length, dtype=C64), [0], 1, length % 3 != 0)
    case("aten::_fft_r2c.out", randn(length), [0], 1, True)
    case("aten::_fft_c2r.out", randn(length // 2 + 1, dtype=C64), [0], 2, length)
for dims in ([0], [1], [0, 2], [2, 0], [0, 1, 2]):
    case("aten::_fft_c2c.out", randn(2, 3, 4, dtype=C64), dims, 0, True)
    case("aten::_fft_r2c.out", randn(3, 2, 4), dims, 2, True)
    case("aten::_fft_c2r.out", randn(3, 3, 3, dtype=C64), dims, 1, 4 + len(dims) % 2)
for length in (6, 37):
    case(
        "aten::_fft_c2c.out", randn(length, dtype=C128), [0], 2, False, rtol=1e-12, atol=1e-13, why="tighter"
    )
case("aten::_fft_r2c.out", randn(2, 5, dtype=torch.float64), [0, 1], 0, False)
case("aten::_fft_c2r.out", randn(2, 3, dtype=C128), [0, 1], 0, 4)
case("aten::_fft_c2c.out", randn(3, dtype=C64), [], 0, True)
case("aten::_fft_r2c.out", ints(4), [0], 0, True, fails="dtype int64")
case("aten::_fft_c2c.out", randn(4), [0], 0, True, fails="dtype float32")
case("aten::_fft_c2c.out", randn(4, dtype=C64), [0], 3, True, fails="normalization is 3", torch_accepts=True)

# PyTorch checks these before it calls the operators.
for name, *arguments, out, message in [
    ("c2c", empty(0, dtype=C64), [0], 0, True, empty(0, dtype=C64), "cannot transform 0 points"),
    ("c2c", randn(2, dtype=C64), [0, 0], 0, True, empty(2, dtype=C64), "listed twice"),
    ("c2r", randn(2, dtype=C64), [0], 0, 8, empty(8), "too short"),
]:
    case(
        f"aten::_fft_{name}.out",
        *arguments,
        out=out,
        fails=message,
        reference=lambda *_: None,
        torch_accepts=True,
    )
