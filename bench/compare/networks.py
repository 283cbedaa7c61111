"""Each model in float32 PyTorch."""

from collections.abc import Callable

import torch

from wick_tools import pretrained

BUILDERS: dict[str, Callable[[], torch.nn.Module]] = {
    "mobilenet_v2": lambda: pretrained.mobilenet("mobilenet_v2"),
    "mobilenet_v3_small": lambda: pretrained.mobilenet("mobilenet_v3_small"),
    "resnet18": pretrained.resnet18,
    "minilm": pretrained.SentenceEncoder,
    "vit_tiny": pretrained.vit_tiny,
    "mobilenet_v2_int8": lambda: pretrained.mobilenet("mobilenet_v2"),
    "whisper": pretrained.SpeechEncoder,
    "decoder": pretrained.smollm2,
}
