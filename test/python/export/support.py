"""What the tests of wick.export and wick.compare share."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
import torch
from torch import nn

import wick


class ExportTest(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        torch.set_num_threads(1)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.path = self.folder / "model.pte"

    def exported(self, module, inputs=None, **options):
        wick.export(module, inputs, self.path, **options)
        return wick.load(self.path)

    def assert_close(self, got, want, atol=1e-5):
        np.testing.assert_allclose(got, want.detach().numpy(), rtol=1e-4, atol=atol)

    def assert_near(self, got, want, share):
        """For a quantized result, which is near the float one by its norm."""
        want = want.detach().numpy()
        self.assertLess(np.linalg.norm(got - want), share * np.linalg.norm(want))


def operators(model, *inputs, method="forward"):
    """Those that run, once the method is optimized."""
    return [operator for _, operator, _ in model._trace(method, *inputs)]


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Block(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.expand = nn.Conv2d(channels, 2 * channels, 1)
        self.depthwise = nn.Conv2d(2 * channels, 2 * channels, 3, padding=1, groups=2 * channels)
        self.project = nn.Conv2d(2 * channels, channels, 1)

    def forward(self, x):
        wide = self.expand(x).relu()
        wide = self.depthwise(wide).relu()
        return x + self.project(wide)


class Cnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 3, padding=1)
        self.norm = nn.BatchNorm2d(8)
        self.block = Block(8)
        self.head = nn.Linear(8, 10)
        self.norm.running_mean.normal_(0, 0.2)
        self.norm.running_var.uniform_(0.3, 2)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)
        self.eval()

    def forward(self, pixels):
        x = torch.relu_(self.norm(self.stem(pixels)))
        return self.head(self.block(x).mean((2, 3)))


def mlp():
    return nn.Sequential(nn.Linear(64, 48), nn.ReLU(), nn.Linear(48, 16))
