"""An attention function for transformers, whose layers keep their keys and values as state.

The rest of a model stays transformers' own code, so no architecture needs a rewrite. wick turns the writes
into updates in place, and the products and the softmax into one fused operator.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface

from wick.exporting.difference import FLOAT_TOLERANCE, relative_error

NAME = "wick"


@dataclass(frozen=True)
class Places:
    """Where a run's tokens lie in the cache. A model hands it down to its attention as `wick_places`."""

    positions: Tensor
    context: int
    source_length: int = 0  # Of the cache of a layer that attends to an encoder.


def use_cached_attention(model: Any) -> None:
    """Each layer makes its cache the first time that it runs."""
    AttentionInterface.register(NAME, _attend)
    # A layer then gets the model's own rule for which keys a query sees, such as a sliding window.
    AttentionMaskInterface.register(NAME, lambda mask_function, **_: mask_function)
    model.config._attn_implementation = NAME


def require_same_logits(module: nn.Module, got: Tensor, want: Tensor) -> None:
    """Also empties the caches again."""
    if not (error := relative_error(got, want)) <= FLOAT_TOLERANCE:
        raise ValueError(f"with a cache of keys and values its logits are off by {error:.2g} of the largest")
    for name, buffer in module.named_buffers():
        if name.endswith(("cached_keys", "cached_values")):
            buffer.zero_()


def _cached(layer: nn.Module, name: str, new: Tensor, positions: Tensor, length: int) -> Tensor:
    if not hasattr(layer, name):
        layer.register_buffer(name, new.new_zeros(1, new.shape[1], length, new.shape[3]))
    return getattr(layer, name).index_copy_(2, positions, new)


def _for_each_query_head(x: Tensor, heads: int) -> Tensor:
    if x.shape[1] == heads:
        return x
    return x[:, :, None].expand(-1, -1, heads // x.shape[1], -1, -1).flatten(1, 2)


def _attend(
    layer: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Callable[..., Tensor] | None,
    scaling: float | None = None,
    softcap: float | None = None,
    wick_places: Places | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    hidden = None
    if wick_places is not None:
        positions, length = wick_places.positions, wick_places.context
        if attention_mask is None:
            positions, length = torch.arange(key.shape[2]), wick_places.source_length
        else:
            hidden = ~attention_mask(0, 0, positions[:, None], torch.arange(length))
        key = _cached(layer, "cached_keys", key, positions, length)
        value = _cached(layer, "cached_values", value, positions, length)

    key, value = (_for_each_query_head(x, query.shape[1]) for x in (key, value))
    scores = query @ key.transpose(2, 3) * (query.shape[3] ** -0.5 if scaling is None else scaling)
    if softcap is not None:
        scores = (scores / softcap).tanh() * softcap
    if hidden is not None:
        scores = scores.masked_fill(hidden, -math.inf)
    return (scores.softmax(-1) @ value).transpose(1, 2).contiguous(), None
