"""Exports a model that calls an operator of our own, and prints what PyTorch gives for main.cc's input."""

from pathlib import Path

import torch
from torch import Tensor, nn

import wick


def median_filter(x: Tensor, width: int) -> Tensor:
    """The median of each `width` neighbours along the last dimension."""
    return x.unfold(-1, width, 1).median(dim=-1).values


# The exporter needs the operator, and the schema of its out variant, which is what the file calls.
library = torch.library.Library("example", "DEF")
library.define("median_filter(Tensor x, int width) -> Tensor")
library.define("median_filter.out(Tensor x, int width, *, Tensor(a!) out) -> Tensor(a!)")
library.impl("median_filter", median_filter, "CompositeExplicitAutograd")


class Despike(nn.Module):
    def forward(self, signal: Tensor) -> Tensor:
        return torch.ops.example.median_filter(signal * 2, 3).relu()


def main() -> None:
    signal = torch.tensor([[1.0, 2, 90, 3, 4, -70, 5, 6]])
    shapes = [{1: torch.export.Dim("samples", min=5, max=64)}]
    # Only main.cc has the operator's kernel, so the file cannot be checked from here.
    wick.export(Despike(), signal, Path(__file__).parent / "despike.pte", dynamic_shapes=shapes, check=False)
    print(*(f"{value:g}" for value in Despike()(signal)[0].tolist()))


if __name__ == "__main__":
    main()
