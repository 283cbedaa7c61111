"""Writes what the cache lacks of a model's inputs, PyTorch's results and .pte files.

Usage: python -m bench.compare.export MODEL...
"""

import json
import sys
from typing import Any

import numpy as np
import torch
from bench.compare.accuracy import FLOAT_TOLERANCE, distance, quantized_tolerance
from bench.compare.catalog import MODELS, OWN, PROMPT_TOKENS, WICK, Model, Scheme
from bench.compare.decoding import decoder_reference
from bench.compare.networks import build
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import wick
from wick_tools import decoder, pretrained
from wick_tools.export import export_for_xnnpack, run_eagerly
from wick_tools.files import write_atomically
from wick_tools.quantize import quantize

Inputs = tuple[torch.Tensor, ...]
PROMPT = (
    "A runtime loads a model that was trained elsewhere, plans its memory ahead of time, and runs each layer "
    "on the processor of a phone or a laptop. Most of the time goes into multiplying matrices, so the order "
    "in which the numbers are read matters as much as the arithmetic. A language model first reads the whole "
    "prompt at once, and keeps the keys and values of every token in a cache. It then writes its answer one "
    "token at a time, and each step reads all of the weights again. That is why small weights are faster: "
    "with four bits in place of thirty-two, there is an eighth as much to fetch from memory. The price is a "
    "little accuracy, which most people who talk to such a model will never notice."
)


def inputs_of(model: Model) -> Inputs:
    generator = torch.Generator().manual_seed(0)
    if model.decodes:
        from transformers import AutoTokenizer

        tokens = AutoTokenizer.from_pretrained(pretrained.SMOLLM2)(PROMPT).input_ids
        return torch.tensor(tokens[:PROMPT_TOKENS]).view(1, PROMPT_TOKENS), torch.tensor([0])
    if model.takes_tokens:
        tokens = torch.randint(1000, 30000, model.shape, generator=generator)
        return tokens, torch.ones_like(tokens)
    if model.name == "whisper":
        return (torch.rand(model.shape, generator=generator) * 2 - 1,)
    return (torch.randn(model.shape, generator=generator),)


def multiply_adds(network: torch.nn.Module, inputs: Inputs) -> int:
    # The counter does not see into the CPU's fused attention.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        network(*inputs)
    return counter.get_total_flops() // 2


def stored_weights(network: torch.nn.Module) -> dict[str, Any]:
    """Each quantized tensor as its integers and its scales, which need no torchao to be read."""
    return {
        name: (weights.qdata, weights.scale) if hasattr(weights, "qdata") else weights.data
        for name, weights in network.named_parameters()
    }


def export(model: Model) -> None:
    network, inputs = build(model.name), inputs_of(model)
    if not model.decodes:
        torch.save(network.state_dict(), model.file("weights.pt"))
    facts: dict[str, Any]
    if model.decodes:
        network = decoder.quantize(decoder.Decoder(network))
        torch.save(stored_weights(network), model.file("weights.pt"))
        result, facts = decoder_reference(network, inputs[0])
    elif model.scheme is not Scheme.FLOAT:
        exact = run_eagerly(network, inputs)[0]
        network = quantize(network, [inputs], is_dynamic=model.scheme is Scheme.DYNAMIC_INT8)
        result = run_eagerly(network, inputs)[0]
        facts = {"tolerance": quantized_tolerance(distance(result, exact))}
    else:
        result = run_eagerly(network, inputs)[0]
        facts = {"tolerance": FLOAT_TOLERANCE, "multiply_adds": multiply_adds(network, inputs)}

    for i, tensor in enumerate(inputs):
        np.save(model.file(f"input_{i}.npy"), tensor.numpy())
    np.save(model.expected, result)
    write_atomically(model.file("facts.json"), json.dumps(facts).encode())

    for contender in filter(model.runs_on, OWN):
        if (path := model.file(contender.suffix)).exists():
            continue
        if model.decodes:
            write_atomically(path, decoder.export(network, xnnpack=True))
        elif contender == WICK:
            write_atomically(path, export_for_xnnpack(network, inputs))
        else:
            wick.export(network, inputs, path, check=False)  # The benchmark checks every runtime itself.


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[1:]:
        export(MODELS[name])
