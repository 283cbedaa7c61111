"""SmolLM2 with a KV cache, exported as ExecuTorch exports its own language models."""

from importlib import import_module
from typing import Any

import torch
from executorch.exir import ExecutorchBackendConfig
from executorch.exir.passes import MemoryPlanningPass

from wick_tools.export import to_edge, xnnpack_partitioner

import_module("executorch.extension.llm.custom_ops.custom_ops")  # Registers torch.ops.llama.
import_module("executorch.kernels.quantized")  # Registers the quantized embedding's out variant.

CONTEXT = 512  # The tokens that the cache holds.
GROUP_SIZE = 32  # The 4-bit weights that share a scale.


class Layer(torch.nn.Module):
    """A Llama layer of transformers, whose attention reads and writes a cache that it owns."""

    def __init__(self, layer: Any, config: Any) -> None:
        super().__init__()
        self.layer = layer
        self.head_size = config.head_dim
        for name in ("keys", "values"):
            self.register_buffer(name, torch.zeros(1, CONTEXT, config.num_key_value_heads, self.head_size))

    def forward(self, x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, start: int) -> torch.Tensor:
        def rotate(heads: torch.Tensor) -> torch.Tensor:
            half = self.head_size // 2
            return heads * cos + torch.cat([-heads[..., half:], heads[..., :half]], -1) * sin

        attention, normed = self.layer.self_attn, self.layer.input_layernorm(x)
        query, key, value = (
            project(normed).view(1, x.shape[1], -1, self.head_size)
            for project in (attention.q_proj, attention.k_proj, attention.v_proj)
        )
        torch.ops.llama.update_cache(rotate(key), self.keys, start)
        torch.ops.llama.update_cache(value, self.values, start)
        mixed = torch.ops.llama.custom_sdpa(rotate(query), self.keys, self.values, start, None, 0.0, True)
        x = x + attention.o_proj(mixed.view(x.shape))
        return x + self.layer.mlp(self.layer.post_attention_layernorm(x))


class Decoder(torch.nn.Module):
    """Takes tokens [1, n] and the position of the first [1]. Gives the next token's logits [1, vocabulary].

    It shares the weights of `model`, a LlamaForCausalLM.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        body = model.model
        self.embedding, self.norm, self.head = body.embed_tokens, body.norm, model.lm_head
        self.layers = torch.nn.ModuleList(Layer(layer, model.config) for layer in body.layers)
        cos, sin = body.rotary_emb(torch.zeros(1), torch.arange(CONTEXT)[None])
        self.register_buffer("cos", cos[0, :, None].contiguous())
        self.register_buffer("sin", sin[0, :, None].contiguous())
        self.eval().requires_grad_(False)

    def forward(self, tokens: torch.Tensor, position: torch.Tensor) -> torch.Tensor:
        start, count = position[0].item(), tokens.shape[1]
        torch._check(start >= 0)
        torch._check(start + count <= CONTEXT)
        cos, sin = self.cos.narrow(0, start, count), self.sin.narrow(0, start, count)
        x = self.embedding(tokens)
        for layer in self.layers:
            x = layer(x, cos, sin, start)
        return self.head(self.norm(x[:, -1]))


def quantize(decoder: torch.nn.Module) -> torch.nn.Module:
    """Gives linear layers 4-bit weights and dynamic 8-bit inputs, and embeddings 8 bits."""
    from torchao import quantization as ao
    from torchao.quantization.granularity import PerAxis, PerGroup

    for module in decoder.modules():
        if isinstance(module, torch.nn.Embedding):
            module.padding_idx = None  # With one, the exporter does not recognize the quantized lookup.
    rows = ao.IntxWeightOnlyConfig(weight_dtype=torch.int8, granularity=PerAxis(0))
    ao.quantize_(decoder, rows, lambda module, _: isinstance(module, torch.nn.Embedding))
    groups = ao.Int8DynamicActivationIntxWeightConfig(
        weight_dtype=torch.int4,
        weight_granularity=PerGroup(GROUP_SIZE),
        weight_scale_dtype=torch.bfloat16,  # XNNPACK stores them so, and PyTorch must use the same ones.
    )
    ao.quantize_(decoder, groups)
    return decoder


def export(decoder: torch.nn.Module, *, xnnpack: bool) -> bytes:
    inputs = torch.ones(1, 3, dtype=torch.int64), torch.zeros(1, dtype=torch.int64)
    shapes = {1: torch.export.Dim("count", max=CONTEXT - 1)}, None
    with torch.no_grad():
        program = torch.export.export(decoder, inputs, dynamic_shapes=shapes)
    config = ExecutorchBackendConfig(
        do_quant_fusion_and_const_prop=True, memory_planning_pass=MemoryPlanningPass(alloc_graph_input=False)
    )
    return bytes(to_edge(program, [xnnpack_partitioner()] if xnnpack else []).to_executorch(config).buffer)
