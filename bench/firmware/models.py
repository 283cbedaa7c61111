"""Networks in the shapes of MLPerf Tiny's four, with random weights and with their batch norms folded."""

from collections.abc import Callable

import torch
from torch import nn


def conv(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups)


def separable(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        conv(inputs, inputs, 3, stride, inputs), nn.ReLU(), conv(inputs, outputs, 1), nn.ReLU()
    )


def head(features: int, classes: int) -> nn.Module:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(features, classes))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(conv(inputs, outputs, 3, stride), nn.ReLU(), conv(outputs, outputs, 3))
        self.skip = conv(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.body(x) + self.skip(x))


def keywords() -> nn.Module:
    blocks = [separable(64, 64) for _ in range(4)]
    return nn.Sequential(nn.Conv2d(1, 64, (10, 4), 2, (5, 1)), nn.ReLU(), *blocks, head(64, 12))


def resnet8() -> nn.Module:
    blocks = Residual(16, 16, 1), Residual(16, 32, 2), Residual(32, 64, 2)
    return nn.Sequential(conv(3, 16, 3), nn.ReLU(), *blocks, head(64, 10))


def wake_words() -> nn.Module:
    widths = [8, 16, 32, 32, 64, 64, *[128] * 6, 256, 256]
    blocks = [separable(widths[i], widths[i + 1], 2 if i in (1, 3, 5, 11) else 1) for i in range(13)]
    return nn.Sequential(conv(3, 8, 3, 2), nn.ReLU(), *blocks, head(256, 2))


def autoencoder() -> nn.Module:
    widths = [640, *[128] * 4, 8, *[128] * 4]
    layers = [nn.Sequential(nn.Linear(widths[i], widths[i + 1]), nn.ReLU()) for i in range(9)]
    return nn.Sequential(*layers, nn.Linear(128, 640))


MODELS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "keywords": (keywords, (1, 1, 49, 10)),
    "resnet8": (resnet8, (1, 3, 32, 32)),
    "wake_words": (wake_words, (1, 3, 96, 96)),
    "autoencoder": (autoencoder, (1, 640)),
}


def build(name: str) -> nn.Module:
    torch.manual_seed(0)
    model = MODELS[name][0]().eval()
    for layer in model.modules():
        # PyTorch's default would let the input fade away in a deep network.
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
    return model
