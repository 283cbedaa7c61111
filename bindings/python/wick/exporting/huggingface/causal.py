"""A causal language model, as one method that reads any number of tokens into its cache."""

from typing import Any

import torch
from torch import Tensor, nn

from wick.exporting.calls import Call
from wick.exporting.errors import explained
from wick.exporting.huggingface.attention import Places, require_same_logits, use_cached_attention
from wick.exporting.job import Job

DEFAULT_CONTEXT = 2048
MOST_TOKENS_IN_A_RUN = 256  # Each has a row of logits, so longer runs take much memory and are no faster.


class Decoder(nn.Module):
    def __init__(self, model: Any, context: int) -> None:
        super().__init__()
        self.model, self.context = model, context

    def forward(self, input_ids: Tensor, cache_position: Tensor) -> Tensor:
        return self.model(
            input_ids=input_ids,
            attention_mask=torch.ones_like(input_ids),  # Without one, positions may mean packed sequences.
            position_ids=cache_position[None],
            use_cache=False,
            return_dict=True,
            wick_places=Places(cache_position, self.context),
        ).logits


def job_for(model: Any, context: int | None) -> Job:
    config = model.config.get_text_config()
    decoder = Decoder(model, _choose_context(config, context)).eval()
    tokens = torch.randint(config.vocab_size, (1, 7), generator=torch.Generator().manual_seed(0))
    trials = [
        Call.of(decoder, "forward", (tokens[:, start:end], torch.arange(start, end)))
        for start, end in ((0, 4), (4, 5), (5, 7))
    ]
    fix = (
        "wick.export takes models that mix tokens only by attention, such as Llama, Qwen, Gemma and Phi. "
        "For another, write a module that keeps its state in buffers, and pass example inputs."
    )
    with explained(f"cannot export {type(model).__name__} for chat", fix):
        model.config._attn_implementation = "eager"  # The others leave out options such as a softcap.
        want = model(input_ids=tokens, use_cache=False, return_dict=True).logits
        use_cached_attention(model)
        _freeze_rotary_embeddings(model)
        require_same_logits(decoder, torch.cat([call.run(decoder)[0] for call in trials], 1), want)

    most = min(
        decoder.context - 1, MOST_TOKENS_IN_A_RUN
    )  # At the cache's own size, the exporter specializes.
    count = torch.export.Dim("tokens", min=1, max=most)
    constants = {
        "get_max_seq_len": most,
        "get_max_context_len": decoder.context,
        "get_vocab_size": want.shape[-1],
        "get_bos_id": next(iter(_token_ids(model, "bos_token_id")), None),
        "get_eos_ids": _token_ids(model, "eos_token_id") or None,
    }
    known = {name: value for name, value in constants.items() if value is not None}
    return Job(decoder, {"forward": trials[0]}, {"forward": ({1: count}, {0: count})}, known, trials)


def _choose_context(config: Any, wanted: int | None) -> int:
    most = getattr(config, "max_position_embeddings", None)
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":  # Past that length, every key in the cache would have to change.
        most = rope["original_max_position_embeddings"]
    if wanted is None:
        return min(most or DEFAULT_CONTEXT, DEFAULT_CONTEXT)
    if most is not None and wanted > most:
        raise ValueError(f"context is {wanted}, but the model's positions end at {most}.\nPass at most that.")
    return wanted


def _freeze_rotary_embeddings(model: nn.Module) -> None:
    """These kinds check at each run for a length past the context, where their frequencies change."""
    for part in model.modules():
        if getattr(part, "rope_type", None) in ("dynamic", "longrope"):
            part.rope_type = "default"


def _token_ids(model: Any, name: str) -> list[int]:
    """A chat model often lists the end of a turn only in its generation config."""
    ids: list[int] = []
    for config in (model.generation_config, model.config.get_text_config()):
        value = getattr(config, name, None)
        ids += [value] if isinstance(value, int) else value or []
    return list(dict.fromkeys(ids))
