"""Whisper, with the methods and the metadata that optimum-executorch gives it."""

from typing import Any

import torch
from torch import Tensor, nn

from wick.exporting.calls import Call
from wick.exporting.errors import explained
from wick.exporting.huggingface.attention import Places, require_same_logits, use_cached_attention
from wick.exporting.job import Job


class Whisper(nn.Module):
    def __init__(self, model: Any, context: int) -> None:
        super().__init__()
        self.model, self.context = model, context

    def encoder(self, input_features: Tensor) -> Tensor:
        return self.model.get_encoder()(input_features, return_dict=True).last_hidden_state

    def text_decoder(
        self, decoder_input_ids: Tensor, encoder_hidden_states: Tensor, cache_position: Tensor
    ) -> Tensor:
        # Projecting the encoder's states is most of a step's work. So only position 0 puts them all in the
        # cache, and later ones write the first again. A branch would have to copy the caches.
        length = encoder_hidden_states.shape[1]
        fresh = (1 + (length - 1) * (cache_position[0] == 0)).item()
        torch._check(fresh >= 1)
        torch._check(fresh <= length)
        states = self.model.get_decoder()(
            input_ids=decoder_input_ids,
            attention_mask=torch.ones_like(decoder_input_ids),
            encoder_hidden_states=encoder_hidden_states.narrow(1, 0, fresh),
            position_ids=cache_position[None],
            use_cache=False,
            return_dict=True,
            wick_places=Places(cache_position, self.context, length),
        ).last_hidden_state
        return self.model.proj_out(states)


def job_for(model: Any, context: int | None) -> Job:
    config, generator = model.config, torch.Generator().manual_seed(0)
    if context is not None and context > config.max_target_positions:
        raise ValueError(
            f"context is {context}, but the model's positions end at {config.max_target_positions}.\n"
            "Pass at most that."
        )
    whisper = Whisper(model, context or config.max_target_positions).eval()
    frames = torch.rand(1, config.num_mel_bins, 2 * config.max_source_positions, generator=generator) * 2 - 1
    tokens = torch.randint(config.vocab_size, (1, 3), generator=generator)

    fix = "Write a module that keeps its state in buffers, and pass example inputs."
    with explained(f"cannot export {type(model).__name__} for transcribing", fix):
        whole = model(input_features=frames, decoder_input_ids=tokens, use_cache=False, return_dict=True)
        steps = [
            Call.of(
                whisper, "text_decoder", (tokens[:, [i]], whole.encoder_last_hidden_state, torch.tensor([i]))
            )
            for i in range(tokens.shape[1])
        ]
        use_cached_attention(model)
        got = torch.cat([step.run(whisper.text_decoder)[0] for step in steps], 1)
        require_same_logits(whisper, got, whole.logits)

    constants = {
        "get_max_seq_len": whisper.context,
        "get_vocab_size": config.vocab_size,
        "get_bos_id": config.bos_token_id,
        "get_eos_id": config.eos_token_id,
        "decoder_start_token_id": config.decoder_start_token_id,
    }
    known = {name: value for name, value in constants.items() if value is not None}
    examples = {"encoder": Call.of(whisper, "encoder", frames), "text_decoder": steps[0]}
    return Job(whisper, examples, {}, known, [examples["encoder"], *steps], names_methods=True)
