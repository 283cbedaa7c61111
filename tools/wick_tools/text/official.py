"""Exports a Hugging Face folder with ExecuTorch's export_llm, or with optimum-executorch."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

from wick_tools.files import cache_dir

# optimum-executorch needs an older transformers than the other tools, so these get a folder of their own.
OPTIMUM = [
    "optimum-executorch==1.1.0",
    "optimum==2.0.0",
    "transformers==5.0.0rc1",
    "tokenizers==0.22.2",
    "huggingface_hub==1.3.7",
    "accelerate==1.16.0",
    "httpx==0.29.0",
    "httpcore==1.0.9",
    "psutil==7.2.2",
]
# From the names of transformers' Llama to those of ExecuTorch's.
WEIGHT_NAMES = {
    "model.": "",
    "embed_tokens": "tok_embeddings",
    "lm_head": "output",
    "self_attn.q_proj": "attention.wq",
    "self_attn.k_proj": "attention.wk",
    "self_attn.v_proj": "attention.wv",
    "self_attn.o_proj": "attention.wo",
    "mlp.gate_proj": "feed_forward.w1",
    "mlp.down_proj": "feed_forward.w2",
    "mlp.up_proj": "feed_forward.w3",
    "input_layernorm": "attention_norm",
    "post_attention_layernorm": "ffn_norm",
}


def installed_apart(requirements: list[str]) -> Path:
    """A folder with just these packages, which is named after the first."""
    folder = cache_dir("packages") / requirements[0].replace("==", "-")
    if not folder.exists():
        partial = folder.with_name(folder.name + ".partial")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps"]
        subprocess.run([*pip, "--upgrade", "--target", partial, *requirements], check=True)
        partial.rename(folder)
    return folder


def with_export_llm(model: Any, context: int, *, most_tokens: int) -> bytes:
    """`model` is a LlamaForCausalLM. With `most_tokens` of 1, the export is static, with plain attention."""
    from executorch.examples.models.llama.export_llama_lib import export_llama
    from executorch.extension.llm.export.config.llm_config import LlmConfig

    weights = {}
    for name, tensor in model.state_dict().items():
        renamed = name
        for theirs, ours in WEIGHT_NAMES.items():
            renamed = renamed.replace(theirs, ours)
        weights[renamed] = tensor.clone()
    sizes = model.config
    parameters = {
        "dim": sizes.hidden_size,
        "hidden_dim": sizes.intermediate_size,
        "n_layers": sizes.num_hidden_layers,
        "n_heads": sizes.num_attention_heads,
        "n_kv_heads": sizes.num_key_value_heads,
        "vocab_size": sizes.vocab_size,
        "norm_eps": sizes.rms_norm_eps,
        "rope_theta": sizes.rope_parameters["rope_theta"],
        "use_hf_rope": True,
        "use_scaled_rope": False,
    }
    with tempfile.TemporaryDirectory() as folder:
        config = LlmConfig()
        config.base.checkpoint, config.base.params = f"{folder}/weights.pth", f"{folder}/params.json"
        torch.save(weights, config.base.checkpoint)
        Path(config.base.params).write_text(json.dumps(parameters))
        config.model.use_kv_cache = True
        config.model.use_sdpa_with_kv_cache = config.model.enable_dynamic_shape = most_tokens > 1
        config.backend.xnnpack.enabled = config.backend.xnnpack.extended_ops = True
        config.export.max_context_length = context
        config.export.max_seq_length = most_tokens + 1 if most_tokens > 1 else context
        config.export.output_name = f"{folder}/model.pte"
        return Path(export_llama(config)).read_bytes()


def with_optimum(folder: Path, task: str, **options: Any) -> bytes:
    """As `optimum-cli export executorch --recipe xnnpack` does."""
    program = "import json, sys; from optimum.exporters.executorch import main_export; "
    program += "main_export(sys.argv[1], sys.argv[2], 'xnnpack', sys.argv[3], **json.loads(sys.argv[4]))"
    environment = {**os.environ, "PYTHONPATH": str(installed_apart(OPTIMUM))}
    with tempfile.TemporaryDirectory() as output:
        command = [sys.executable, "-c", program, str(folder), task, output, json.dumps(options)]
        subprocess.run(command, env=environment, check=True)
        return Path(output, "model.pte").read_bytes()


def with_wick(model: Any, context: int | None = None) -> bytes:
    import wick

    with tempfile.TemporaryDirectory() as folder:
        wick.export(model, None, f"{folder}/model.pte", context=context)
        return Path(folder, "model.pte").read_bytes()
