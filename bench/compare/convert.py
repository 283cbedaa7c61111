"""Converts models for the runtimes that read no .pte. It runs in the environment of bench/requirements.txt.

Usage: python -m bench.compare.convert MODEL:CONTENDER...
"""

import sys
import tempfile
from collections import OrderedDict
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from bench.compare.catalog import (
    CONTENDERS,
    LITERT,
    LLAMA_CPP,
    MNN,
    MODELS,
    NCNN,
    ONNX_RUNTIME,
    Contender,
    Model,
    Scheme,
)
from bench.compare.gguf_file import to_gguf
from bench.compare.networks import build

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
    named = torch.nn.Sequential(
        OrderedDict(network=network)
    )  # pnnx trips over a layer whose name is a number.
    pnnx.export(named, str(trace), inputs, ncnnparam=str(graph), ncnnbin=str(path), fp16=False)


def quantize_onnx(path: Path, inputs: Inputs, scheme: Scheme) -> None:
    """With ONNX Runtime's quantizer, and the one input that PyTorch's was calibrated on."""
    import onnx
    from onnxruntime import quantization

    graph = onnx.load(path)
    del graph.graph.value_info[:]  # The quantizer transposes weights, and would trip over their old shapes.
    if scheme is Scheme.DYNAMIC_INT8:
        quantization.quantize_dynamic(graph, path, ["MatMul"], per_channel=True)
        return
    runs = iter([{declared.name: x.numpy() for declared, x in zip(graph.graph.input, inputs, strict=True)}])
    reader = SimpleNamespace(get_next=lambda: next(runs, None))
    unsigned = quantization.QuantType.QUInt8  # Both runtimes are fastest so.
    quantization.quantize_static(graph, path, reader, per_channel=True, activation_type=unsigned)


def to_mnn(onnx_file: Path, path: Path) -> None:
    # MNN's own command would also send a usage report.
    converter = import_module("_tools").mnnconvert
    files = ["--modelFile", str(onnx_file), "--MNNModel", str(path)]
    converter(["mnnconvert", "-f", "ONNX", *files, "--useOriginRNNImpl"])  # It crashes on an LSTM without.


def convert(model: Model, contender: Contender) -> None:
    target = model.file(contender.suffix)
    if target.exists():
        return
    network = build(model.name)
    # This environment has another release of PyTorch, in which a seed may give other weights.
    weights = torch.load(model.file("weights.pt"))
    if contender != LLAMA_CPP:
        network.load_state_dict(weights)
    inputs = tuple(torch.from_numpy(np.load(path)) for path in model.inputs)
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        path = Path(folder) / target.name
        if contender == LLAMA_CPP:
            to_gguf(network.config, weights, path)
        elif contender == MNN:
            convert(model, ONNX_RUNTIME)
            to_mnn(model.file(ONNX_RUNTIME.suffix), path)
        else:
            {LITERT: to_litert, NCNN: to_ncnn}.get(contender, to_onnx)(network, inputs, path)
        if model.scheme in (Scheme.INT8, Scheme.DYNAMIC_INT8):
            quantize_onnx(path, inputs, model.scheme)
        if contender == NCNN:
            write_atomically(target.with_suffix(".param"), path.with_suffix(".param").read_bytes())
        write_atomically(target, path.read_bytes())


if __name__ == "__main__":
    torch.set_num_threads(1)
    for model_name, _, contender_name in (word.partition(":") for word in sys.argv[1:]):
        convert(MODELS[model_name], CONTENDERS[contender_name])
