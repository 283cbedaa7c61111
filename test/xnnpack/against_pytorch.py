"""Checks each operator that ExecuTorch's partitioner delegates against PyTorch, through a real export.

Then it lists where the two differ on special values, which is the source of the table in docs/xnnpack.md.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wick_tools import command
from wick_tools.export import run_eagerly, to_edge, xnnpack_partitioner

SHAPE = (2, 4, 8, 8)
TOLERANCES = {torch.float32: 1e-5, torch.float16: 4e-3}  # As a share of the largest result.
SPECIAL_VALUES = [np.nan, np.inf, -np.inf, 1e-40, -1e-40, 0.0, -1.0, 100.0, 3e38, -3e38]

Operator = Callable[..., Tensor]
UNARY: dict[str, Operator] = {
    "abs": torch.abs,
    "ceil": torch.ceil,
    "clamp": lambda x: x.clamp(0.25, 1.5),
    "cos": torch.cos,
    "exp": torch.exp,
    "floor": torch.floor,
    "gelu": functional.gelu,
    "hardswish": functional.hardswish,
    "leaky_relu": lambda x: functional.leaky_relu(x, 0.2),
    "log": torch.log,
    "neg": torch.neg,
    "relu": torch.relu,
    "rsqrt": torch.rsqrt,
    "sigmoid": torch.sigmoid,
    "sin": torch.sin,
    "sqrt": torch.sqrt,
    "square": lambda x: x**2,
    "tanh": torch.tanh,
    "softmax": lambda x: x.softmax(-1),
    "avg_pool2d": lambda x: functional.avg_pool2d(x, (3, 2), (2, 1), (1, 0), count_include_pad=False),
    "max_pool2d": lambda x: functional.max_pool2d(x, (3, 2), (2, 1), (1, 0)),
    "dilated max_pool2d": lambda x: functional.max_pool2d(x, 3, 1, 1, 2),
    "mean": lambda x: x.mean((-1, -2), keepdim=True),
    "upsample": lambda x: functional.interpolate(x, (11, 5), mode="bilinear"),
    "aligned upsample": lambda x: functional.interpolate(x, (5, 13), mode="bilinear", align_corners=True),
    "pad": lambda x: functional.pad(x, (1, 2, 0, 3), value=0.5),
    "permute": lambda x: x.permute(2, 0, 3, 1),
    "slice": lambda x: x[:, 1:3, 2:],
    "view": lambda x: x.view(8, -1),
}
BINARY: dict[str, Operator] = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "div by": lambda x, y: y / x,
    "minimum": torch.minimum,
    "maximum": torch.maximum,
    "maximum with": lambda x, y: torch.maximum(y, x),
    "bmm": lambda x, y: torch.bmm(x.view(8, 8, 8), y.view(8, 8, 8)),
    **{f"cat of {n}": lambda x, y, n=n: torch.cat([x, y, y, x, y][:n], n - 2) for n in range(2, 6)},
}


class Everything(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleDict(
            {
                "linear": nn.Linear(8, 5),
                "prelu": nn.PReLU(4),
                "conv2d": nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 2), (1, 2), groups=2),
                "clamped conv2d": nn.Sequential(nn.Conv2d(4, 3, 3, padding=1), nn.Hardtanh(0.1, 0.9)),
                "depthwise conv2d": nn.Conv2d(4, 8, (2, 3), (1, 2), (0, 1), groups=4),
                "conv_transpose2d": nn.ConvTranspose2d(4, 3, (3, 2), (2, 1), (1, 0)),
            }
        )
        self.names = [*UNARY, *BINARY, *self.layers]

    def forward(self, x: Tensor, y: Tensor) -> list[Tensor]:
        results = [*(f(x) for f in UNARY.values()), *(f(x, y) for f in BINARY.values())]
        return results + [layer(x) for layer in self.layers.values()]


def export_whole(model: nn.Module, inputs: tuple[Tensor, ...], path: Path) -> None:
    program = to_edge(torch.export.export(model, inputs), [xnnpack_partitioner()]).to_executorch()
    left = [operator.name for operator in program.executorch_program.execution_plan[0].operators]
    # The partitioner keeps a float16 GELU from XNNPACK.
    if left and (left, inputs[0].dtype) != (["aten::gelu"], torch.float16):
        sys.exit(f"error: the partitioner did not delegate {', '.join(left)}")
    path.write_bytes(program.buffer)


def differences(
    wick: Path, path: Path, model: Everything, inputs: tuple[Tensor, ...], *, elementwise: bool
) -> dict[str, str]:
    """An example for each operator that differs, by a share of each result or else of the largest."""
    found = {}
    results = command.run(wick, path, [tensor.numpy() for tensor in inputs], ["--as-is", "--threads=1"])
    tolerance = TOLERANCES[inputs[0].dtype]
    for name, got, want in zip(model.names, results, run_eagerly(model, inputs), strict=True):
        if elementwise:
            same = np.isclose(got, want, rtol=1e-2, atol=0, equal_nan=True)
        else:
            largest = np.abs(want[np.isfinite(want)]).max()
            same = np.isclose(got, want, rtol=0, atol=tolerance * largest) | np.isnan(want)
        if not same.all():
            found[name] = f"{got[~same][0]:.3g} for {want[~same][0]:.3g}"
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    command.add_wick_option(parser)
    wick = parser.parse_args().wick
    command.require_wick(parser, wick)

    torch.set_num_threads(1)
    torch.manual_seed(0)
    x, y = torch.randn(SHAPE), torch.randn(SHAPE)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "everything.pte"
        for dtype in (torch.float16, torch.float32):
            model, inputs = Everything().eval().to(dtype), (x.to(dtype), y.to(dtype))
            export_whole(model, inputs, path)
            if wrong := differences(wick, path, model, inputs, elementwise=False):
                sys.exit(f"error: in {dtype}, wick gives {wrong}")
            print(f"{len(model.names)} operators match PyTorch in {dtype}")

        scattered = torch.rand(SHAPE) < 0.1
        for value in SPECIAL_VALUES:
            inputs = ((x.abs() + 0.1).masked_fill(scattered, value), y)
            print(f"With {value} among positive numbers:")
            for name, example in differences(wick, path, model, inputs, elementwise=True).items():
                print(f"  {name} gives {example}")


if __name__ == "__main__":
    main()
