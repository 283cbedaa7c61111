"""Turns the captured methods into quantized ones, which PyTorch can still run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx import GraphModule
from torch.utils import _pytree as pytree
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e

from wick.exporting import static_int8
from wick.exporting.calls import Call
from wick.exporting.dynamic_layers import quantize_layers
from wick.exporting.errors import ExportError, explained
from wick.exporting.job import Job
from wick.exporting.static_int8 import Encoding, Ranges


@dataclass
class Quantized:
    """One method. It uses the state of the job's module. The dicts are by position."""

    module: GraphModule
    steps: dict[int, float] = field(default_factory=dict)
    int8_inputs: dict[int, Encoding] = field(default_factory=dict)
    int8_outputs: dict[int, Encoding] = field(default_factory=dict)

    def encoded(self, call: Call) -> Call:
        inputs = self.int8_inputs
        return call.with_leaves(
            [inputs[i].encode(x) if i in inputs else x for i, x in enumerate(call.leaves)]
        )

    def in_floats(self, run: Callable[[Call], list[Any]], call: Call) -> list[Any]:
        outputs, results = self.int8_outputs, run(self.encoded(call))
        return [outputs[i].decode(x) if i in outputs else x for i, x in enumerate(results)]

    def constants(self, method: str) -> dict[str, Any]:
        """Under the names that ExecuTorch gives them."""
        prefix, found = "" if method == "forward" else f"{method}_", {}
        for side, encodings in (("input", self.int8_inputs), ("output", self.int8_outputs)):
            for index, encoding in encodings.items():
                found[f"{prefix}{side}{index}_scale"] = encoding.scale
                found[f"{prefix}{side}{index}_zp"] = encoding.zero_point
        return found


def is_quantized(program: ExportedProgram) -> bool:
    return any(
        getattr(node.target, "namespace", "") == "quantized_decomposed" for node in program.graph.nodes
    )


def quantize_dynamically(
    programs: dict[str, ExportedProgram], state: set[str], *, four_bits: bool
) -> dict[str, Quantized]:
    modules = {method: _runnable(program) for method, program in programs.items()}
    if sum(quantize_layers(module, state, four_bits=four_bits) for module in modules.values()) == 0:
        raise ExportError(
            "the module has no float32 linear layer or embedding to quantize.\n"
            "For convolutions, pass quantize='int8'. For other dtypes, pass module.float()."
        )
    return {method: Quantized(module) for method, module in modules.items()}


def quantize_statically(
    job: Job, programs: dict[str, ExportedProgram], state: set[str], calibration: Any, *, int8_io: bool
) -> dict[str, Quantized]:
    first_values = [(job.module.get_buffer(name), job.module.get_buffer(name).clone()) for name in state]
    batches, methods = job.by_method("calibration", calibration), {}
    for method, program in programs.items():
        if method not in batches:
            methods[method] = Quantized(_runnable(program))
            continue
        observed = static_int8.with_observers(_runnable(program), state)
        inputs, outputs = _calibrate(job, method, observed, batches[method])
        module = convert_pt2e(observed)
        methods[method] = quantized = Quantized(module, static_int8.output_steps(module))
        if not any(node.target is static_int8.QUANTIZE for node in module.graph.nodes):
            raise ExportError(
                f"'{method}' has no float32 layer to quantize.\n"
                "For other dtypes, pass module.float(). A method that has no calibration stays in float."
            )
        if int8_io:
            quantized.int8_inputs = static_int8.take_int8(module, inputs)
            quantized.int8_outputs = static_int8.give_int8(module, outputs)
            quantized.steps = {index: encoding.scale for index, encoding in quantized.int8_outputs.items()}
    for buffer, value in first_values:
        buffer.copy_(value)
    return methods


def _runnable(program: ExportedProgram) -> GraphModule:
    module = program.module(check_guards=False)
    module.validate_inputs = False  # That would refuse a dynamic size of 1, which the file takes.
    return module


def _calibrate(job: Job, method: str, observed: GraphModule, batches: Iterable[Any]) -> tuple[Ranges, Ranges]:
    """Returns the ranges of the inputs and of the outputs."""
    example, inputs, outputs, count = job.examples[method], Ranges(), Ranges(), 0
    fix = f"Each batch has the inputs of {example}, with no labels, and only finite numbers."
    with explained(f"cannot calibrate '{method}'", fix):
        is_one_batch = getattr(batches, "ndim", -1) == getattr(example.leaves[0], "ndim", None)
        given = [batches] if is_one_batch else batches
        calls = (Call.of(job.module, method, batch) for batch in given)
        for call in static_int8.in_example_sizes(map(_shaped_like(example), calls), example):
            inputs.widen(call.leaves)
            outputs.widen(call.run(observed))
            count += 1
    if count == 0:
        raise ValueError(f"the calibration of '{method}' has no batches.\nPass some real inputs.")
    return inputs, outputs


def _shaped_like(example: Call) -> Callable[[Call], Call]:
    def checked(call: Call) -> Call:
        if pytree.tree_structure(call.by_name()) != pytree.tree_structure(example.by_name()):
            raise ValueError(f"a batch has {call.leaf_names()}, but the example has {example.leaf_names()}")
        if not all(x.isfinite().all() for x in call.leaves if torch.is_tensor(x)):
            raise ValueError("a batch has a NaN or an infinity")
        return call

    return checked
