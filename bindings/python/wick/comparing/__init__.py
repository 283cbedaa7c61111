"""`wick.compare`: from a wrong result to a line of Python. docs/debugging.md is its manual."""

import os
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import nn

import wick
from wick.comparing.matching import Departure, Measure, find_departure, results_in
from wick.comparing.recording import Source, Step, record
from wick.comparing.report import Comparison
from wick.exporting import huggingface
from wick.exporting.calls import Call
from wick.exporting.checking import run_in_wick
from wick.exporting.difference import as_tensor, default_tolerance
from wick.exporting.modules import entry_point, isolated, private_copy
from wick.exporting.static_int8 import Encoding

__all__ = ["Comparison", "Source", "compare"]

QUANTIZED_TOLERANCE = 0.15  # Rounding to int8 gives a few percent over many layers, and 4-bit weights 10%.
QUANTIZED_OPERATORS = ("quantize", "wick::integer_", "linear_dynamic", "cortex_m::")


@dataclass(frozen=True)
class _Run:
    trace: list[tuple[int, str, list[Any]]]
    outputs: list[Any]


def compare(
    module: nn.Module,
    path: str | os.PathLike[str] | bytes,
    inputs: Any,
    *,
    method: str = "forward",
    optimize: bool = True,
    tolerance: float | None = None,
) -> Comparison:
    """Runs a module and its file, and finds the first layer whose results differ. The module does not change.

    Args:
        module: It runs in eval mode, from the state that it has. The file runs from its first state.
        path: Any export of the module, or its contents.
        inputs: A tuple, a dict by name, or a lone tensor.
        optimize: False runs the file only as it was exported.
        tolerance: The error that a result may have, as a share of its largest element. In a quantized file,
            as a share of its norm.
    """
    if tolerance is not None and not tolerance >= 0:
        raise ValueError(f"tolerance is {tolerance}.\nPass a share from 0 up, such as 0.01.")
    models = {optimized: wick.load(path, optimize=optimized) for optimized in (True, False)}
    models[True].inputs(method)  # Its error lists the methods that there are.
    with isolated():
        module = _as_exported(private_copy(module), models[True])
        call = Call.of(module, method, inputs)
        runs = {optimized: _run(model, call) for optimized, model in models.items()}
        steps, outputs = record(module, entry_point(module, method), call)

    # A delegate hides its operators, until the optimizer has lifted them.
    operators = {operator for run in runs.values() for _, operator, _ in run.trace}
    is_quantized = any(mark in operator for mark in QUANTIZED_OPERATORS for operator in operators)
    if tolerance is None:
        tolerance = QUANTIZED_TOLERANCE if is_quantized else default_tolerance(module, call.leaves + outputs)
    measure = Measure(tolerance, is_quantized)

    comparison, departure = _judge(steps, outputs, runs[optimize], measure, optimize)
    if comparison or not optimize:
        return comparison
    # As it was exported, the file has more results to go by.
    as_is, finer = _judge(steps, outputs, runs[False], measure, False)
    if departure is not None and finer is not None:
        if finer.culprit in departure.steps and finer.culprit.index > departure.culprit.index:
            return replace(
                comparison, source=finer.culprit.source, fused_with=_others(departure, finer.culprit)
            )
        if finer.steps[-1].index < departure.steps[0].index:
            return replace(as_is, output_error=comparison.output_error)
    return replace(comparison, optimizer_at_fault=as_is.agrees)


def _as_exported(module: nn.Module, model: Any) -> nn.Module:
    """A model from transformers gets the cache that `wick.export` gave it, if it did."""
    if huggingface.is_from_transformers(module):
        for method, size in (("forward", "get_max_context_len"), ("text_decoder", "get_max_seq_len")):
            if {method, size} <= set(model.methods) and model.inputs(method)[-1].name == "cache_position":
                return huggingface.job_for(module, model.run(size)).module
    return module


def _run(model: Any, call: Call) -> _Run:
    """In floats, also where the file takes and gives int8."""
    prefix = "" if call.method == "forward" else f"{call.method}_"

    def encoding_of(name: str, dtype_is_right: bool) -> Encoding | None:
        if not dtype_is_right or f"{prefix}{name}_scale" not in model.methods:
            return None
        return Encoding(model.run(f"{prefix}{name}_scale"), model.run(f"{prefix}{name}_zp"))

    leaves = call.file_inputs
    for index, leaf in enumerate(leaves):
        if encoding := encoding_of(f"input{index}", torch.is_tensor(leaf) and leaf.is_floating_point()):
            leaves[index] = encoding.encode(leaf)
    outputs = run_in_wick(model.session(), call.with_leaves(leaves))
    for index, output in enumerate(outputs):
        if encoding := encoding_of(f"output{index}", output.dtype == torch.int8):
            outputs[index] = encoding.decode(output)
    return _Run(model._trace(call.method, *leaves), outputs)


def _judge(
    steps: list[Step], outputs: list[Any], run: _Run, measure: Measure, is_optimized: bool
) -> tuple[Comparison, Departure | None]:
    if len(run.outputs) < len(outputs):
        raise ValueError(
            f"the module gives {len(outputs)} outputs, but the file only {len(run.outputs)}.\n"
            "Pass the very module that was exported, with any wrapper that it had."
        )
    given = run.outputs[len(run.outputs) - len(outputs) :]  # Inputs that were written to come first.
    errors = [measure.error(got, as_tensor(want)) for got, want in zip(given, outputs, strict=True)]
    wrong = {position: error for position, error in enumerate(errors) if error > measure.tolerance}
    departure = find_departure(steps, results_in(run.trace), measure, wrong)
    agrees = departure is None and not wrong
    comparison = Comparison(agrees, measure.tolerance, max(errors, default=0), measure.is_quantized)
    if departure is None:
        return comparison, None
    return replace(
        comparison,
        source=departure.culprit.source,
        error=departure.error,
        fused_with=_others(departure, departure.culprit),
        instruction=departure.result.instruction if departure.result else None,
        operator=departure.result.operator if departure.result else None,
        is_optimized=is_optimized,
    ), departure


def _others(departure: Departure, culprit: Step) -> tuple[str, ...]:
    def name_of(source: Source) -> str:
        return f"{source.layer}: {source.function}" if source.layer else source.function

    return tuple(dict.fromkeys(name_of(step.source) for step in departure.steps if step is not culprit))
