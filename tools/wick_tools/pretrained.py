"""The full-size models that the examples and the benchmark share."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

RESNET18 = "timm/resnet18.a1_in1k"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
WHISPER = "openai/whisper-tiny"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
MIN_COSINE = 0.9999  # Between a result of wick and that of PyTorch.


def settings_folder(model: str) -> Path:
    """The model's folder, with its tokenizer and settings, and the weights if they have been loaded."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(model, allow_patterns=["*.json", "*.jinja", "merges.txt"]))


def resnet18() -> Any:
    import timm

    return timm.create_model(f"hf_hub:{RESNET18}", pretrained=True).eval()


def mobilenet(name: str) -> torch.nn.Module:
    """One of torchvision's, with seeded random weights, which take as long to run as trained ones."""
    import torchvision

    torch.manual_seed(0)
    model = torchvision.models.get_model(name)
    # Without real statistics in its batch norms the activations fade to nothing, and any result passes.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    with torch.no_grad():
        model.train()(torch.randn(2, 3, 224, 224))
    return model.eval()


def vit_tiny() -> Any:
    """With seeded random weights."""
    import timm

    torch.manual_seed(0)
    return timm.create_model("vit_tiny_patch16_224").eval()


def smollm2() -> Any:
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32).eval()


class SpeechEncoder(torch.nn.Module):
    """Whisper's encoder: 30 seconds of log-mel frames in, 1,500 states out."""

    def __init__(self) -> None:
        from transformers import WhisperModel

        super().__init__()
        self.encoder = WhisperModel.from_pretrained(WHISPER).encoder
        self.eval()

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return self.encoder(frames).last_hidden_state


class SentenceEncoder(torch.nn.Module):
    """MiniLM with its mean pooling: token ids and their mask in, a unit vector out."""

    def __init__(self) -> None:
        from transformers import AutoModel

        super().__init__()
        self.bert = AutoModel.from_pretrained(MINILM)
        self.eval()

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = self.bert(input_ids=tokens, attention_mask=mask).last_hidden_state
        return torch.nn.functional.normalize((states * mask.unsqueeze(-1)).sum(1))


def cosine(a: np.ndarray, b: np.ndarray) -> float:
    a, b = a.ravel().astype(np.float64), b.ravel().astype(np.float64)
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b)))
