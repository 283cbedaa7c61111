"""Linear layers with int8 or 4-bit weights, which round each row of their input to int8 as they run.

The exporter writes 4-bit layers only through a partitioner. So these are written as wick's own operator,
whose arguments docs/fusion.md describes.
"""

import math
from importlib import import_module
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node
from torch.nn import functional

import_module("executorch.exir.passes._quant_patterns_and_replacements")  # Defines embedding_byte.

GROUP = 32  # The 4-bit weights that share a scale.
MOST_TERMS = 65_536  # A sum of more products could overflow.
LEAST_SCALE = torch.finfo(torch.float32).eps

_PARAMETERS = (
    "Tensor input, Tensor weights, Tensor scales, Tensor? bias, bool by_row, float least_scale, "
    "Tensor? residual, str curve, float min, float max"
)
_library = torch.library.Library("wick", "FRAGMENT")
_library.define(f"fused_linear_dynamic({_PARAMETERS}) -> Tensor")
_library.define(f"fused_linear_dynamic.out({_PARAMETERS}, *, Tensor(a!) out) -> Tensor(a!)")


@torch.library.impl(_library, "fused_linear_dynamic", "CPU")
def _linear_in_floats(x: Tensor, weights: Tensor, scales: Tensor, bias: Tensor | None, *_: Any) -> Tensor:
    """What the file is checked against, for the arguments that `quantize_layers` writes."""
    quantized: Any = torch.ops.quantized_decomposed
    encoding = (*quantized.choose_qparams_per_token_asymmetric(x, torch.int8), -128, 127, torch.int8)
    rounded = quantized.dequantize_per_token(quantized.quantize_per_token(x, *encoding), *encoding, x.dtype)
    if weights.dtype == torch.uint8:
        weights = torch.stack([weights & 15, weights >> 4], -1).view(*scales.shape, GROUP) - 8.0
    return functional.linear(rounded, (weights * scales[..., None].float()).flatten(1), bias)


@torch.library.register_fake("wick::fused_linear_dynamic", lib=_library)
def _linear_shape(x: Tensor, weights: Tensor, *_: Any) -> Tensor:
    return x.new_empty(*x.shape[:-1], weights.shape[0])


def in_8_bits(weights: Tensor) -> tuple[Tensor, Tensor]:
    """The integers, and a scale for each row."""
    scales = (weights.abs().amax(1) / 127).clamp(min=torch.finfo(torch.float32).tiny)
    return (weights / scales[:, None]).round().to(torch.int8).contiguous(), scales


def in_4_bits(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Pairs of integers, and a scale for each group."""
    groups = weights.reshape(len(weights), -1, GROUP)
    scales = (groups.abs().amax(2) / 7.5).clamp(min=torch.finfo(torch.float32).tiny).bfloat16()
    levels = ((groups / scales[..., None]).round().clamp(-8, 7) + 8).to(torch.uint8).flatten(1)
    return (levels[:, 0::2] | levels[:, 1::2] << 4).contiguous(), scales.contiguous()


def quantize_layers(module: GraphModule, state: set[str], *, four_bits: bool) -> int:
    """Rewrites the linear layers, and gives embeddings 8 bits. Returns how many there were."""
    graph, count = module.graph, 0

    def weights_of(node: Node) -> Tensor | None:
        if node.op != "get_attr" or node.target in state:
            return None
        weights = attrgetter(node.target)(module)
        is_matrix = weights.dtype == torch.float32 and weights.dim() == 2 and weights.numel() > 0
        return weights if is_matrix and weights.shape[1] <= MOST_TERMS and weights.isfinite().all() else None

    def stored(tensors: tuple[Tensor, Tensor]) -> list[Node]:
        names = f"wick_integers_{count}", f"wick_scales_{count}"
        for name, tensor in zip(names, tensors, strict=True):
            module.register_parameter(name, torch.nn.Parameter(tensor, requires_grad=False))
        return [graph.get_attr(name) for name in names]

    for node in list(graph.nodes):
        with graph.inserting_before(node):
            if node.target is torch.ops.aten.linear.default:
                x, source, bias = (*node.args, None)[:3]
                if (weights := weights_of(source)) is None:
                    continue
                encode = in_4_bits if four_bits and weights.shape[1] % GROUP == 0 else in_8_bits
                plain_sums = None, "none", -math.inf, math.inf
                node.args = (x, *stored(encode(weights)), bias, True, LEAST_SCALE, *plain_sums)
                node.target = torch.ops.wick.fused_linear_dynamic.default
            elif node.target is torch.ops.aten.embedding.default:
                source, indices = node.args[:2]
                if (weights := weights_of(source)) is None:
                    continue
                node.args = (*stored(in_8_bits(weights)), None, -128, 127, indices)
                node.target = torch.ops.quantized_decomposed.embedding_byte.default
            else:
                continue
        count += 1
    module.recompile()
    return count
