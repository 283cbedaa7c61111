"""Quantized exports run on integer operators, and stay near the float module."""

import numpy as np
import torch
from support import Cnn, ExportTest, mlp, operators
from torch import nn, randn
from torch.export import Dim

import wick
from wick_tools.quantize import quantize


class Accumulator(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(32, 32), nn.Linear(32, 8)
        self.register_buffer("total", randn(1, 32))

    def add(self, x):
        self.total.add_(self.first(x))
        return self.total * 2

    def forward(self, x):
        return self.second(self.total + x)


class Static(ExportTest):
    def test_runs_on_integers(self):
        module, batches = Cnn(), randn(3, 5, 3, 8, 8)  # Each batch is larger than the example.
        pixels = batches[0, :1]
        done = wick.export(module, pixels, self.path, quantize="int8", calibration=iter(batches))
        model = wick.load(done)
        self.assert_near(model(pixels), module(pixels), 0.05)
        self.assertTrue(0 < done.quantization_error < 0.05)
        self.assertEqual(operators(model, pixels).count("wick::integer_convolution.out"), 4)

    def test_takes_and_gives_int8(self):
        rows = randn(16, 8, 8)
        for module in (nn.Sequential(nn.Flatten(), mlp()), nn.Sequential(nn.Linear(8, 8), nn.Softmax(2))):
            model = self.exported(module, rows[:1], quantize="int8", calibration=[rows], int8_io=True)
            levels = (rows[1:2] / model.run("input0_scale")).round() + model.run("input0_zp")
            result = model(input=levels.clamp(-128, 127).to(torch.int8))
            self.assertEqual(result.dtype, np.int8)
            reals = (result.astype(np.float32) - model.run("output0_zp")) * model.run("output0_scale")
            self.assert_near(reals, module(rows[1:2]), 0.05)
            self.assertTrue(wick.compare(module, self.path, rows[1:2]))

    def test_keeps_state_and_its_first_value(self):
        rows = randn(4, 1, 32)
        for options in (
            {"quantize": "int8", "calibration": {"add": rows, "forward": rows}},
            {"quantize": "dynamic-int8"},
        ):
            module = Accumulator()
            model = self.exported(module, {"add": rows[0], "forward": rows[0]}, **options)
            for x in rows:
                self.assert_near(model.run("add", x), module.add(x), 0.05)
            self.assert_near(model(rows[0]), module(rows[0]), 0.1)

    def test_takes_a_module_that_is_quantized_already(self):
        module, x = nn.Sequential(*(nn.Linear(256, 256) for _ in range(6))), randn(64, 256)
        quantized = quantize(module, [(x,)])
        self.assert_near(self.exported(quantized, x)(x), module(x), 0.05)

    def test_warns_of_calibration_that_does_harm(self):
        x = randn(4, 64)
        with self.assertWarnsRegex(UserWarning, "Calibrate on more"):
            wick.export(mlp(), 100 * x, self.path, quantize="int8", calibration=[x])


class Dynamic(ExportTest):
    def test_is_small_and_near(self):
        module = nn.Sequential(
            nn.Embedding(100, 256, padding_idx=0), nn.Linear(256, 250), nn.GELU(), nn.Linear(250, 9)
        )
        floats = sum(parameter.nbytes for parameter in module.parameters())
        shapes, tokens = [{1: Dim("tokens", max=16)}], torch.randint(100, (2, 16))
        for scheme, share, size in (("dynamic-int8", 0.02, 0.28), ("int4", 0.12, 0.2)):
            model = self.exported(module, tokens[:, :4], dynamic_shapes=shapes, quantize=scheme)
            self.assert_near(model(tokens), module(tokens), share)
            self.assertLess(self.path.stat().st_size, size * floats)
            self.assertEqual(operators(model, tokens).count("wick::fused_linear_dynamic.out"), 2)

    def test_a_row_does_not_depend_on_the_others(self):
        x = randn(2, 64) * torch.tensor([[1], [1000]])
        model = self.exported(mlp(), x, dynamic_shapes=[{0: Dim("rows", max=4)}], quantize="dynamic-int8")
        np.testing.assert_allclose(model(x)[:1], model(x[:1]), atol=1e-6)
