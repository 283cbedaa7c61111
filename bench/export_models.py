"""Exports the benchmark's models into the cache, each with its inputs and PyTorch's output."""

import sys
from pathlib import Path

import numpy as np
import torch

from wick_tools import pretrained
from wick_tools.export import export_pte, run_eagerly
from wick_tools.files import write_atomically


def build(name: str) -> tuple[torch.nn.Module, tuple[torch.Tensor, ...]]:
    generator = torch.Generator().manual_seed(0)
    if name == "minilm":
        tokens = torch.randint(1000, 30000, (1, 128), generator=generator)
        return pretrained.SentenceEncoder(), (tokens, torch.ones_like(tokens))
    model = {"mobilenet_v2": pretrained.mobilenet_v2, "resnet18": pretrained.resnet18}[name]()
    return model, (torch.randn(1, 3, 224, 224, generator=generator),)


def export(name: str, folder: Path) -> None:
    model, inputs = build(name)
    for i, tensor in enumerate(inputs):
        np.save(folder / f"{name}_input_{i}.npy", tensor.numpy())
    np.save(folder / f"{name}_output.npy", run_eagerly(model, inputs)[0])
    for variant in ("portable", "xnnpack"):
        program = export_pte(model, inputs, xnnpack=variant == "xnnpack")
        write_atomically(folder / f"{name}_{variant}.pte", program)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for model_name in sys.argv[2:]:
        export(model_name, Path(sys.argv[1]))
