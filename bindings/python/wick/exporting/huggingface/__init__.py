"""Language models and Whisper from transformers, in the forms that `wick chat` and `wick transcribe` run."""

from torch import nn

from wick.exporting.job import Job


def is_from_transformers(module: nn.Module) -> bool:
    """Without importing that package, which other modules do not need."""
    return any(base.__name__ == "PreTrainedModel" for base in type(module).__mro__)


def job_for(model: nn.Module, context: int | None) -> Job:
    """It changes the model, which has to be a private copy."""
    from transformers import WhisperForConditionalGeneration

    from wick.exporting.huggingface import causal, whisper

    if context is not None and (not isinstance(context, int) or context < 8):
        raise ValueError(f"context is {context!r}.\nPass a number of tokens, from 8 up.")
    if isinstance(model, WhisperForConditionalGeneration):
        return whisper.job_for(model.float(), context)
    if model.can_generate() and not model.config.is_encoder_decoder:
        return causal.job_for(model.float(), context)
    raise ValueError(
        f"{type(model).__name__} is neither a causal language model nor WhisperForConditionalGeneration.\n"
        "Load it with AutoModelForCausalLM, or pass example inputs to export its forward as it is."
    )
