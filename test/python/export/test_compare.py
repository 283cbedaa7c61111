"""Each fault is planted in the module after its export, so the layer to name is known."""

import copy
import inspect

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from support import Block, Cnn, ExportTest, Function
from torch import nn, randn

import wick

CNN_LAYERS = ["stem", "norm", "block.expand", "block.depthwise", "block.project", "head"]


def by_someone_else(module, inputs, partitioner=None):
    program = torch.export.export(module, inputs)
    return bytes(to_edge_transform_and_lower(program, partitioner=partitioner).to_executorch().buffer)


def with_fault(module, layer, size):
    """Adds noise to a layer's weights, as a share of theirs."""
    faulty = copy.deepcopy(module)
    weight = faulty.get_submodule(layer).weight.data
    weight += size * weight.square().mean().sqrt() * torch.randn_like(weight)
    return faulty


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(16)
        self.query, self.key, self.value, self.out = (nn.Linear(16, 16) for _ in range(4))

    def forward(self, x):
        normed = self.norm(x)
        heads = (f(normed).view(1, -1, 2, 8).transpose(1, 2) for f in (self.query, self.key, self.value))
        mixed = nn.functional.scaled_dot_product_attention(*heads, is_causal=True)
        return x + nn.functional.gelu(self.out(mixed.transpose(1, 2).flatten(2)))


class Compare(ExportTest):
    def assert_finds(self, module, file, inputs, layers, sizes, **options):
        sound = wick.compare(module, file, inputs, **options)
        self.assertTrue(sound, sound)
        for layer in layers:
            for size in sizes:
                with self.subTest(layer=layer, size=size, **options):
                    found = wick.compare(with_fault(module, layer, size), file, inputs, **options)
                    self.assertEqual((found.agrees, found.layer), (False, layer), found)

    def test_fused_and_channels_last(self):
        module, pixels = Cnn(), randn(1, 3, 8, 8)
        for example in (pixels, pixels.to(memory_format=torch.channels_last)):
            file = by_someone_else(module, (example,))
            for optimize in (True, False):
                self.assert_finds(module, file, pixels, CNN_LAYERS, (0.02, 10), optimize=optimize)

    def test_attention(self):
        module, x = nn.Sequential(Attention(), Attention()), randn(1, 6, 16)
        layers = [f"{i}.{name}" for i in (0, 1) for name in ("norm", "query", "key", "value", "out")]
        self.assert_finds(module, by_someone_else(module, (x,)), x, layers, (0.02, 10))

    def test_a_delegated_file(self):
        module, pixels = Cnn(), randn(1, 3, 8, 8)
        file = by_someone_else(module, (pixels,), [XnnpackPartitioner()])
        self.assert_finds(module, file, pixels, ["stem", "block.expand", "head"], (0.02, 10))
        found = wick.compare(with_fault(module, "block.project", 0.02), file, pixels)
        self.assertIn("block.project: conv2d", found.fused_with)

    def test_a_quantized_file(self):
        module, batch = Cnn(), randn(8, 3, 8, 8)
        wick.export(module, batch[:1], self.path, quantize="int8", calibration=[batch])
        self.assert_finds(module, self.path, batch[:1], set(CNN_LAYERS) - {"norm"}, (0.7, 10))
        module.block.expand.weight.data *= 2  # The integers would be the same, with another scale.
        module.block.expand.bias.data *= 2
        self.assertEqual(wick.compare(module, self.path, batch[:1]).layer, "block.expand")

    def test_gives_the_line_and_the_error(self):
        module, x = Block(4), randn(1, 4, 5, 5)
        file = by_someone_else(module, (x,))
        exact = module.depthwise(module.expand(x).relu())
        module.project.bias.data[2] += 0.25
        found = wick.compare(module, file, x, optimize=False)
        self.assertEqual(
            (found.source.file, found.source.code), (inspect.getfile(Block), "return x + self.project(wide)")
        )
        self.assertAlmostEqual(found.error, 0.25 / module.project(exact.relu()).abs().max().item(), 5)
        self.assertRegex(str(found), r"(?s)'project' \(Conv2d\), in conv2d:\n  File .*aten::convolution.out")

    def test_finds_what_the_partitioner_loses(self):
        module, x = (
            nn.Sequential(nn.Linear(8, 8), nn.Hardtanh(-1, 0.3), nn.ReLU(), nn.Linear(8, 4)),
            randn(4, 8),
        )
        found = wick.compare(module, by_someone_else(module, (x,), [XnnpackPartitioner()]), x)
        self.assertEqual((found.layer, found.fused_with), ("0", ("1: hardtanh", "2: relu")), found)

    def test_finds_what_the_optimizer_changes(self):
        module, x = Function(lambda x: x.var(1).sqrt() / 1e20), randn(3, 9) * 1e20  # PyTorch overflows.
        found = wick.compare(module, by_someone_else(module, (x,)), x)
        self.assertTrue(found.optimizer_at_fault, found)

    def test_finds_a_lost_first_value_and_leaves_the_state_alone(self):
        class Sum(nn.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("total", torch.ones(8))

            def forward(self, x):
                self.total.add_(x.sin())
                return self.total.cos()

        module, x = Sum(), randn(8)
        with self.assertWarns(UserWarning):
            file = by_someone_else(module, (x,))
        self.assertEqual(wick.compare(module, file, x).source.code, "self.total.add_(x.sin())")
        self.assertEqual(module.total.tolist(), [1] * 8)
