"""Networks with random weights, one for each kind of layer that the published models lack."""

import torch
from torch import nn


def conv_block(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.SiLU())


class SplitBlock(nn.Module):
    """Refines half of its channels, and joins all that it has made."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.enter, self.leave = conv_block(inputs, outputs, 1), conv_block(3 * half, outputs, 1)
        self.refine = nn.Sequential(conv_block(half, half, 3), conv_block(half, half, 3))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        kept, refined = self.enter(x).chunk(2, 1)
        return self.leave(torch.cat([kept, refined, refined + self.refine(refined)], 1))


class Detector(nn.Module):
    """A pyramid of three scales, with a head on each."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv_block(3, 16, 3, 2), conv_block(16, 32, 3, 2), SplitBlock(32, 32))
        self.down = nn.ModuleList(
            nn.Sequential(conv_block(c // 2, c, 3, 2), SplitBlock(c, c)) for c in (64, 128, 256)
        )
        self.up = nn.ModuleList(SplitBlock(3 * c, c) for c in (128, 64))
        self.heads = nn.ModuleList(
            nn.Sequential(conv_block(c, 64, 3), nn.Conv2d(64, 24, 1)) for c in (256, 128, 64)
        )

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        scales = [self.stem(image)]
        for stage in self.down:
            scales.append(stage(scales[-1]))
        merged = [scales.pop()]
        for stage in self.up:
            wider = nn.functional.interpolate(merged[-1], scale_factor=2.0)
            merged.append(stage(torch.cat([wider, scales.pop()], 1)))
        return torch.cat([head(x).flatten(2) for head, x in zip(self.heads, merged, strict=True)], 2)


class DilatedBlock(nn.Module):
    def __init__(self, channels: int, size: int, dilation: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.LeakyReLU(0.1),
            nn.Conv1d(channels, channels, size, dilation=dilation, padding=size // 2 * dilation),
            nn.LeakyReLU(0.1),
            nn.Conv1d(channels, channels, size, padding=size // 2),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.body(x)


def vocoder() -> nn.Module:
    layers: list[nn.Module] = [nn.Conv1d(80, 256, 7, padding=3)]
    for channels, stride in ((128, 8), (64, 8), (32, 4)):
        layers.append(nn.LeakyReLU(0.1))
        layers.append(nn.ConvTranspose1d(2 * channels, channels, 2 * stride, stride, stride // 2))
        layers += [DilatedBlock(channels, size, dilation) for size, dilation in ((3, 1), (5, 3), (7, 5))]
    return nn.Sequential(*layers, nn.LeakyReLU(0.1), nn.Conv1d(32, 1, 7, padding=3), nn.Tanh())


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()

        def twice(inputs: int, c: int) -> nn.Module:
            first, second = nn.Conv2d(inputs, c, 3, padding=1), nn.Conv2d(c, c, 3, padding=1)
            return nn.Sequential(first, nn.PReLU(c), second, nn.PReLU(c))

        self.down = nn.ModuleList(twice(i, c) for i, c in ((3, 16), (16, 32), (32, 64), (64, 128)))
        self.widen = nn.ModuleList(nn.ConvTranspose2d(2 * c, c, 2, 2) for c in (64, 32, 16))
        self.up = nn.ModuleList(twice(2 * c, c) for c in (64, 32, 16))
        self.head = nn.Conv2d(16, 2, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips: list[torch.Tensor] = []
        for stage in self.down:
            skips.append(stage(nn.functional.max_pool2d(skips[-1], 2) if skips else x))
        x = skips.pop()
        for widen, stage in zip(self.widen, self.up, strict=True):
            x = stage(torch.cat([widen(x), skips.pop()], 1))
        return self.head(x)


class Lstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.LSTM(80, 256, 2, batch_first=True)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return self.layers(frames)[0]


def mlp() -> nn.Module:
    return nn.Sequential(nn.Linear(768, 1536), nn.ReLU(), nn.Linear(1536, 768))
