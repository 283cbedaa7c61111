"""Each model in float32 PyTorch."""

from collections.abc import Callable

import torch
from bench.compare import synthetic

from wick_tools import pretrained

BUILDERS: dict[str, Callable[[], torch.nn.Module]] = {
    "mobilenet_v2": lambda: pretrained.mobilenet("mobilenet_v2"),
    "mobilenet_v3_small": lambda: pretrained.mobilenet("mobilenet_v3_small"),
    "resnet18": pretrained.resnet18,
    "minilm": pretrained.SentenceEncoder,
    "vit_tiny": pretrained.vit_tiny,
    "mobilenet_v2_int8": lambda: pretrained.mobilenet("mobilenet_v2"),
    "efficientnet_b0": lambda: pretrained.mobilenet("efficientnet_b0"),
    "detector": synthetic.Detector,
    "vocoder": synthetic.vocoder,
    "unet": synthetic.UNet,
    "unet_1024": synthetic.UNet,
    "vocoder_30s": synthetic.vocoder,
    "lstm": synthetic.Lstm,
    "resnet18_int8": pretrained.resnet18,
    "minilm_int8": pretrained.SentenceEncoder,
    "mlp_4bit_1": synthetic.mlp,
    "mlp_4bit_64": synthetic.mlp,
    "whisper": pretrained.SpeechEncoder,
    "decoder": pretrained.smollm2,
}


def build(name: str) -> torch.nn.Module:
    torch.manual_seed(0)
    return BUILDERS[name]().eval()
