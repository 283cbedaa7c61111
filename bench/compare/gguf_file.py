"""Writes the decoder for llama.cpp, with the very integers and scales that the .pte has."""

from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch

BLOCK = 32  # The weights that share a scale in Q4_0 and Q8_0.
NAMES = {
    "embedding": "token_embd",
    "norm": "output_norm",
    "head": "output",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "q_proj": "attn_q",
    "k_proj": "attn_k",
    "v_proj": "attn_v",
    "o_proj": "attn_output",
    "gate_proj": "ffn_gate",
    "up_proj": "ffn_up",
    "down_proj": "ffn_down",
}


def in_blocks(integers: torch.Tensor, scales: torch.Tensor, has_nibbles: bool) -> np.ndarray:
    """A block is a float16 scale, then its weights. Nibbles have their first half in the low bits."""
    blocks = integers.numpy().reshape(len(integers), -1, BLOCK)
    halves = np.broadcast_to(scales.half().numpy().reshape(len(integers), -1, 1), (*blocks.shape[:2], 1))
    packed = (blocks + 8 * has_nibbles).astype(np.int8).view(np.uint8)
    if has_nibbles:
        packed = packed[..., : BLOCK // 2] | packed[..., BLOCK // 2 :] << 4
    return np.concatenate([halves.copy().view(np.uint8), packed], -1).reshape(len(integers), -1)


def to_gguf(config: Any, weights: dict[str, Any], path: Path) -> None:
    gguf = import_module("gguf")
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    for name, stored in weights.items():
        words = name.split(".")
        own_name = (f"blk.{words[1]}." if words[0] == "layers" else "") + f"{NAMES[words[-2]]}.weight"
        if isinstance(stored, torch.Tensor):
            writer.add_tensor(own_name, stored.numpy())
            continue
        parts = list(stored)
        if words[-2] in ("q_proj", "k_proj"):  # It rotates neighbours, where transformers rotates halves.
            rows = torch.arange(len(parts[0])).view(-1, 2, config.head_dim // 2).transpose(1, 2).flatten()
            parts = [part[rows] for part in parts]
        has_nibbles = words[0] != "embedding"
        kind = gguf.GGMLQuantizationType["Q4_0" if has_nibbles else "Q8_0"]
        writer.add_tensor(own_name, in_blocks(parts[0], parts[1], has_nibbles), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
