"""Float exports: names, sizes, state, and what a failure leaves behind."""

import copy
import os
from typing import NamedTuple

import numpy as np
import torch
from support import Cnn, ExportTest, Function, mlp, operators
from torch import nn, randn
from torch.export import Dim

import wick
from wick.exporting import ExportError


class Pair(NamedTuple):
    low: torch.Tensor
    high: torch.Tensor


class Nested(nn.Module):
    def forward(self, ids, pair, extras, *, scale):
        return {
            "sum": ids + pair.low - extras["shifts"][1],
            "pair": Pair(pair.high * scale, extras["shifts"][0] + 1),
        }


class Notebook(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(4, 4)
        self.register_buffer("rows", torch.zeros(4096, 4))
        self.register_buffer("gain", randn(4), persistent=False)

    def write(self, x, position):
        self.rows.index_copy_(0, position, self.project(x))
        self.gain.mul_(1.5)
        return self.rows.sum(0)

    def forward(self, x):
        return (x + self.rows[:6].sum(0)) * self.gain

    def twice(self, x):
        return self(self(x))


class Delay(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("last", randn(3))

    def forward(self, x):
        before = self.last * 2
        self.last = x + 1
        return before


class Counter(nn.Module):
    count = 0

    def forward(self, x):
        self.count += 1
        return x * self.count


class Exports(ExportTest):
    def test_gives_pytorchs_result_with_no_delegate(self):
        module, pixels = Cnn(), randn(1, 3, 8, 8)
        done = wick.export(module, (randn(1, 3, 8, 8),), self.path)
        self.assert_close(wick.load(done)(pixels), module(pixels))
        self.assertLess(done.error, 1e-5)
        self.assertNotIn(b"XnnpackBackend", self.path.read_bytes())
        self.assertIn("wick::fused_separable.bias_out", operators(wick.load(done), pixels))

    def test_leaves_the_module_and_the_inputs_alone(self):
        module = nn.Sequential(
            nn.ReLU(inplace=True), Delay(), nn.Unflatten(0, (1, 3)), nn.BatchNorm1d(3), nn.Dropout()
        )
        before, x = copy.deepcopy(module), -torch.ones(3)
        seed = torch.get_rng_state()
        model = self.exported(module, x)
        torch.testing.assert_close(module.state_dict(), before.state_dict(), rtol=0, atol=0)
        self.assertTrue(module.training and module[3].weight.requires_grad)
        self.assertEqual(x.tolist(), [-1, -1, -1])
        self.assertTrue(torch.equal(seed, torch.get_rng_state()))
        self.assert_close(model(x), before.eval()(x))

    def test_keeps_names_and_positions(self):
        a, b, c, d, e, f = randn(6, 3)
        model = self.exported(
            Nested(), {"scale": f, "extras": {"shifts": [d, e]}, "pair": Pair(b, c), "ids": a}
        )
        names = ["ids", "pair.low", "pair.high", "extras.shifts.0", "extras.shifts.1", "scale"]
        self.assertEqual([info.name for info in model.inputs()], names)
        self.assertEqual([info.name for info in model.outputs()], ["sum", "pair.low", "pair.high"])
        self.assert_close(model(a, b, c, d, e, f)["sum"], a + b - e)
        self.assert_close(
            model(scale=a, extras={"shifts": [d, e]}, pair=Pair(b, c), ids=f)["pair.low"], c * a
        )

    def test_takes_one_tensor_twice_and_odd_layouts(self):
        class Difference(nn.Module):
            def forward(self, a, b, c):
                return a - 2 * b + c

        x, (a, b, c) = randn(3, 3).T, randn(3, 3, 3)
        self.assert_close(
            self.exported(Difference(), (x, x, np.ones((3, 3), np.float32)))(a, b, c), a - 2 * b + c
        )

    def test_takes_weight_norm(self):
        with self.assertWarns(FutureWarning):
            module, x = nn.utils.weight_norm(nn.Conv1d(2, 3, 3)), randn(1, 2, 9)
        self.assert_close(self.exported(module, x)(x), module(x))

    def test_takes_every_size_up_to_the_bound(self):
        module = mlp()
        model = self.exported(module, randn(3, 64), dynamic_shapes={"input": {0: Dim("rows", max=9)}})
        for x in (randn(1, 64), randn(9, 64)):
            self.assert_close(model(x), module(x))

    def test_lets_a_batch_of_one_vary(self):
        module, pixels = Cnn(), randn(3, 3, 8, 8)
        model = self.exported(torch.compile(module), pixels[:1], dynamic_shapes=[{0: Dim("batch", max=4)}])
        self.assert_close(model(pixels), module(pixels))

    def test_takes_a_branch_and_fixed_arguments(self):
        class Branch(nn.Module):
            def forward(self, x, times, name):
                return torch.cond(x.sum() > 0, torch.sin, torch.cos, (getattr(x, name)() * times,))

        x = randn(3)
        self.assert_close(self.exported(Branch(), (x, 2, "neg"))(-x, 2, None), Branch()(-x, 2, "neg"))
        self.assertTrue(wick.compare(Branch(), self.path, (x, 2, "neg")))
        with self.assertRaisesRegex(ExportError, "'times' .* an int that varies"):
            self.exported(Branch(), (x, 2, "neg"), dynamic_shapes={"times": Dim.DYNAMIC})

    def test_takes_derived_sizes(self):
        shapes = [{0: 2 * Dim("pairs", max=8)}]
        model, x = (
            self.exported(Function(lambda x: x.view(-1, 2).sum(1)), randn(6), dynamic_shapes=shapes),
            randn(16),
        )
        self.assert_close(model(x), x[::2] + x[1::2])


class State(ExportTest):
    def test_is_shared_and_starts_as_in_pytorch(self):
        module, x = Notebook(), randn(1, 4)
        examples = {"forward": x, "write": (x, torch.tensor([0])), "twice": {"x": x}}
        model = self.exported(module, examples)
        for position in torch.tensor([[3], [1]]):
            self.assert_close(model(x), module(x))
            self.assert_close(model.run("write", x=x, position=position), module.write(x, position))
            self.assert_close(model.run("twice", x), module.twice(x))
        self.assertEqual(sorted(model.state("write").keys()), ["gain", "rows"])
        self.assertLess(self.path.stat().st_size, module.rows.nbytes, "zeros take no room")

    def test_may_be_assigned(self):
        module = nn.Sequential(Delay(), Delay())
        model = self.exported(module, randn(3))
        for x in randn(3, 3):
            self.assert_close(model(x), module(x))


class Refusals(ExportTest):
    def assert_refused(self, kind, message, *arguments, **options):
        self.path.write_bytes(b"older")
        with self.assertRaisesRegex(kind, message):
            wick.export(*arguments, self.path, **options)
        self.assertEqual(self.path.read_bytes(), b"older")
        self.assertEqual(os.listdir(self.folder), [self.path.name])

    def test_state_outside_buffers(self):
        self.assert_refused(
            ExportError, r"(?s)run 2 .* output 0 is off by 0.5.*register_buffer", Counter(), randn(3)
        )

    def test_a_wrong_state_that_no_output_shows(self):
        class Hidden(Delay):
            def forward(self, x):
                self.last.add_(2 if torch.compiler.is_exporting() else 1)
                return -x

        self.assert_refused(ExportError, "state 'last' is off by", Hidden(), randn(3))

    def test_a_module_that_differs_at_another_size(self):
        module = Function(lambda x: x.squeeze() + 1)
        shapes = [{0: Dim("rows", max=8)}]
        self.assert_refused(
            ExportError, r"forward\(\[1, 3\]\).* its shape", module, randn(4, 3), dynamic_shapes=shapes
        )

    def test_a_size_without_a_bound(self):
        shapes = [{0: Dim("rows")}]
        self.assert_refused(
            ExportError, "0 of input 'input' .* no upper bound", mlp(), randn(3, 64), dynamic_shapes=shapes
        )

    def test_what_cannot_be_traced(self):
        module = Function(lambda x: x if x.sum() > 0 else -x)
        self.assert_refused(ExportError, "cannot trace 'forward'", module, randn(3))

    def test_a_random_module_unless_it_is_not_checked(self):
        module = Function(lambda x: x + torch.rand(3))
        self.assert_refused(ExportError, "check=False", module, randn(3))
        self.assertIsNone(wick.export(module, randn(3), self.path, check=False).error)

    def test_bad_arguments(self):
        x = randn(1, 64)
        self.assert_refused(ExportError, r"PyTorch cannot run forward\(\[5\]\)", mlp(), randn(5))
        self.assert_refused(ValueError, r"do not fit forward\(input\)", mlp(), (x, x))
        self.assert_refused(ValueError, "no method 'raed'", Notebook(), {"twice": x, "raed": x})
        self.assert_refused(ValueError, "which method", Notebook(), {"twice": x}, dynamic_shapes=[None])
        self.assert_refused(ValueError, "no example inputs", mlp(), None)
        self.assert_refused(TypeError, "torch.nn.Module", torch.relu, x)
        self.assert_refused(ValueError, "one of None, 'int8'", mlp(), x, quantize="fp8")
        self.assert_refused(ValueError, "needs calibration", mlp(), x, quantize="int8")
        self.assert_refused(ValueError, "int8_io has no effect", mlp(), x, int8_io=True)
        self.assert_refused(ValueError, "no batches", mlp(), x, quantize="int8", calibration=[])
        self.assert_refused(ExportError, "no labels", mlp(), x, quantize="int8", calibration=[(x, 3)])
        self.assert_refused(ExportError, "a NaN", mlp(), x, quantize="int8", calibration=[x * torch.nan])
        self.assert_refused(ExportError, "no float32 linear layer", nn.ReLU(), x, quantize="int4")

    def test_a_bad_path(self):
        with self.assertRaisesRegex(FileNotFoundError, "missing/model.pte"):
            wick.export(mlp(), randn(1, 64), self.folder / "missing/model.pte")
        with self.assertRaisesRegex(OSError, "not a regular file"):
            wick.export(mlp(), randn(1, 64), self.folder)
