"""Times the less common layers, each beside the same file saved with `--backend xnnpack`."""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

from wick_tools import command
from wick_tools.export import export_for_xnnpack

ROUNDS = 9
Example = tuple[nn.Module, torch.Tensor]


def stack(layer: Callable[[], nn.Module]) -> nn.Module:
    return nn.Sequential(*(part for _ in range(4) for part in (layer(), nn.ReLU())))


def convolutions(channels: int, dilation: int = 1, groups: int = 1) -> Example:
    def layer() -> nn.Module:
        return nn.Conv2d(channels, channels, 3, padding=dilation, dilation=dilation, groups=groups)

    return stack(layer), torch.randn(1, channels, 40, 40)


def linear_layers(dtype: torch.dtype) -> Example:
    return stack(lambda: nn.Linear(2048, 2048)).to(dtype), torch.randn(1, 2048, dtype=dtype)


def in_float16(example: Example) -> Example:
    return example[0].half(), example[1].half()


EXAMPLES: dict[str, Callable[[], Example]] = {
    "Dilated convolutions": lambda: convolutions(64, dilation=2),
    "Grouped convolutions": lambda: convolutions(128, groups=8),
    "Dilated depthwise convolutions": lambda: convolutions(256, dilation=2, groups=256),
    "Transposed convolutions": lambda: (
        stack(lambda: nn.ConvTranspose2d(32, 32, 4, stride=2, padding=1)),
        torch.randn(1, 32, 8, 8),
    ),
    "float16 convolutions": lambda: in_float16(convolutions(32)),
    "float32 linear layers": lambda: linear_layers(torch.float32),
    "float16 linear layers": lambda: linear_layers(torch.float16),
    "bfloat16 linear layers": lambda: linear_layers(torch.bfloat16),
}


def milliseconds(wick: Path, program: Path) -> float:
    return float(json.loads(command.call(wick, "bench", program, "--threads=1", "--json"))["median_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    command.add_wick_option(parser)
    args = parser.parse_args()
    command.require_wick(parser, args.wick)

    print("| Four of | Default | `--backend xnnpack` |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        exported, saved = Path(folder) / "exported.pte", Path(folder) / "saved.pte"
        for title, build in EXAMPLES.items():
            torch.manual_seed(0)
            model, example = build()
            exported.write_bytes(export_for_xnnpack(model.eval(), (example,)))
            command.call(args.wick, "optimize", exported, "-o", saved, "--backend=xnnpack")
            rounds = [[milliseconds(args.wick, path) for path in (exported, saved)] for _ in range(ROUNDS)]
            default, on_xnnpack = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {title} | {default:.2f} | {on_xnnpack:.2f} |", flush=True)


if __name__ == "__main__":
    try:
        main()
    except command.WickError as failure:
        sys.exit(str(failure))
