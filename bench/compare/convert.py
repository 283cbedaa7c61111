"""Converts models for the runtimes that read no .pte. It runs in the environment of bench/requirements.txt.

Usage: python -m bench.compare.convert MODEL:CONTENDER...
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from bench.compare.catalog import CONTENDERS, LITERT, MODELS, NCNN, ONNX_RUNTIME, Contender, Model
from bench.compare.networks import BUILDERS

from wick_tools.files import write_atomically

Inputs = tuple[torch.Tensor, ...]
ONNX_OPSET = 20  # The first with GELU as one operator. The fused attention of 23 is no faster here.


def to_onnx(network: torch.nn.Module, inputs: Inputs, path: Path) -> None:
    torch.onnx.export(network, inputs, path, opset_version=ONNX_OPSET, external_data=False, verbose=False)


def to_litert(network: torch.nn.Module, inputs: Inputs, path: Path) -> None:
    import litert_torch

    litert_torch.convert(network, inputs).export(str(path))


def to_ncnn(network: torch.nn.Module, inputs: Inputs, path: Path) -> None:
    import pnnx

    trace, graph = path.with_name("trace.pt"), path.with_suffix(".param")
    pnnx.export(network, str(trace), inputs, ncnnparam=str(graph), ncnnbin=str(path), fp16=False)


def convert(model: Model, contender: Contender) -> None:
    network = BUILDERS[model.name]()
    # This environment has another release of PyTorch, in which a seed may give other weights.
    network.load_state_dict(torch.load(model.file("weights.pt")))
    inputs = tuple(torch.from_numpy(np.load(path)) for path in model.inputs)
    target = model.file(contender.suffix)
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        path = Path(folder) / target.name
        {ONNX_RUNTIME: to_onnx, LITERT: to_litert, NCNN: to_ncnn}[contender](network, inputs, path)
        if contender == NCNN:
            write_atomically(target.with_suffix(".param"), path.with_suffix(".param").read_bytes())
        write_atomically(target, path.read_bytes())


if __name__ == "__main__":
    torch.set_num_threads(1)
    for model_name, _, contender_name in (word.partition(":") for word in sys.argv[1:]):
        convert(MODELS[model_name], CONTENDERS[contender_name])
