"""Pairs PyTorch's results with wick's, and finds the first pair that differs.

A file says nothing of the module, and the optimizer fuses, splits and reorders its layers. So results are
paired by their elements. A step of PyTorch with no equal in wick may only have been fused with the next. It
counts against the file only if wick has a result that is like it, and is no other step's.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from wick.comparing.recording import Step
from wick.exporting.difference import LEAST_MAGNITUDE, MOST_MAGNITUDE, as_tensor, relative_error, widened

SAMPLES = 2048  # The elements by which results are first compared.
CANDIDATES = 4  # The nearest results, which are then compared whole.
# Distances, as shares of a result's norm. Unrelated results are about 1.4 apart.
ALIKE = 0.9
UNMISTAKABLE = 0.3  # Such a pair counts even if later layers agree again, as after a mean.


@dataclass(frozen=True, eq=False)
class Result:
    instruction: int
    operator: str
    value: Tensor


@dataclass(frozen=True)
class Departure:
    steps: list[Step]  # Those since the last that agree. The last of them was measured.
    result: Result | None  # None for an output that is like no result.
    error: float

    @property
    def culprit(self) -> Step:
        return next((step for step in self.steps if step.has_weights), self.steps[-1])


@dataclass(frozen=True)
class Measure:
    """Quantizing clips rare large elements on purpose, so its errors are measured by their norm."""

    tolerance: float
    is_quantized: bool

    def error(self, got: Tensor, want: Tensor) -> float:
        if not self.is_quantized or not want.is_floating_point() or got.shape != want.shape:
            return relative_error(got, want)
        return _distances(_finite(want).view(1, -1), _finite(got).view(1, -1), [_is_8_bit(got)]).item()


def results_in(trace: list[tuple[int, str, list[Any]]]) -> list[Result]:
    """Without the integers of a quantize call that a dequantize call gives as reals."""
    results = [Result(index, operator, as_tensor(x)) for index, operator, arrays in trace for x in arrays]
    reals = {result.value.numel() for result in results if "::dequantize" in result.operator}
    return [r for r in results if "::quantize" not in r.operator or r.value.numel() not in reals]


def find_departure(
    steps: list[Step], results: list[Result], measure: Measure, wrong_outputs: dict[int, float]
) -> Departure | None:
    agreeing, lookalikes = _pair(steps, results, measure)
    needed = _with_ancestors({step for step in steps if step.outputs}, steps)
    telling = {step for step in agreeing if step.value.is_floating_point() and not _is_uniform(step.value)}
    cleared = _with_ancestors(telling, steps)
    trusted = cleared | agreeing

    def since_agreement(last: Step) -> list[Step]:
        found = {last}
        for step in reversed(steps[: last.index + 1]):
            if step in found:
                found.update(parent for parent in step.parents if parent not in trusted)
        return sorted(found, key=lambda step: step.index)

    for step in steps:
        if step in needed and step in lookalikes:
            result, distance = lookalikes[step]
            if distance < UNMISTAKABLE or (step not in cleared and wrong_outputs):
                is_fused = not result.operator.startswith("aten::")
                last = _end_of_fusion(step, steps, agreeing | lookalikes.keys()) if is_fused else step
                error = measure.error(result.value.reshape(last.value.shape), last.value)
                return Departure(since_agreement(last), result, error)
    for step in steps:
        if errors := [wrong_outputs[position] for position in step.outputs if position in wrong_outputs]:
            return Departure(since_agreement(step), None, max(errors))
    return None


def _end_of_fusion(step: Step, steps: list[Step], visible: set[Step]) -> Step:
    """A large fault in a norm or an activation leaves a fused result more like the step before them."""
    readers = [later for later in steps[step.index :] if step in later.parents]
    if len(readers) != 1 or (reader := readers[0]) in visible or reader.value.shape != step.value.shape:
        return step
    is_epilogue = set(reader.parents) == {step} and (
        not reader.has_weights or "norm" in reader.source.function
    )
    return _end_of_fusion(reader, steps, visible) if is_epilogue else step


def _pair(
    steps: list[Step], results: list[Result], measure: Measure
) -> tuple[set[Step], dict[Step, tuple[Result, float]]]:
    """The steps that have an equal, and for others the result that is nearest to them, as they are to it."""
    groups: dict[tuple[int, bool], tuple[list[Step], list[Result]]] = defaultdict(lambda: ([], []))
    for step in steps:
        groups[step.value.numel(), step.value.is_complex()][0].append(step)
    for result in results:
        groups[result.value.numel(), result.value.is_complex()][1].append(result)

    agreeing, lookalikes = set(), {}
    for (count, _), (theirs, ours) in groups.items():
        if not (count and theirs and ours):
            continue
        places = torch.randperm(count, generator=torch.Generator().manual_seed(0))[:SAMPLES]
        wanted = torch.stack([_finite(step.value.flatten()[places]) for step in theirs])
        given = torch.stack([_finite(result.value.flatten()[places]) for result in ours])
        distances = _distances(wanted, given, [measure.is_quantized and _is_8_bit(r.value) for r in ours])
        taken = torch.zeros(len(ours), dtype=torch.bool)
        for step, row in zip(theirs, distances, strict=True):
            for column in row.argsort(stable=True)[:CANDIDATES].tolist():
                got = ours[column].value.reshape(step.value.shape)
                if row[column] < ALIKE and measure.error(got, step.value) <= measure.tolerance:
                    agreeing.add(step)
                    taken |= row <= row[column]
                    break
        nearest_steps = distances.amin(0)
        for step, row in zip(theirs, distances, strict=True):
            column = int(row.argmin())
            is_mutual = row[column] <= nearest_steps[column] + 1e-6 and not taken[column]
            if step not in agreeing and is_mutual and row[column] < ALIKE and not _is_uniform(step.value):
                lookalikes[step] = ours[column], row[column].item()
    return agreeing, lookalikes


def _distances(wanted: Tensor, given: Tensor, is_encoded: list[bool]) -> Tensor:
    """Between all rows, as shares of the wanted norms. Integers get the scale and offset that fit best."""
    distances = torch.cdist(wanted, given)
    if any(is_encoded) and wanted.shape[1] > 2:
        centred, integers = (x - x.mean(1, keepdim=True) for x in (wanted, given))
        explained = (centred @ torch.nn.functional.normalize(integers, dim=1).T).clamp(min=0)
        residuals = (centred.square().sum(1, keepdim=True) - explained.square()).clamp(min=0).sqrt()
        distances = torch.where(torch.tensor(is_encoded), residuals, distances)
    least = LEAST_MAGNITUDE * math.sqrt(wanted.shape[1])
    return distances / wanted.norm(dim=1, keepdim=True).clamp(min=least)


def _finite(tensor: Tensor) -> Tensor:
    """Flat, and with 0 for masks and NaNs, which would hide the rest."""
    flat = widened(tensor).flatten()
    return flat.where(flat.abs() < MOST_MAGNITUDE, 0)


def _is_8_bit(tensor: Tensor) -> bool:
    return tensor.dtype in (torch.int8, torch.uint8)


def _is_uniform(tensor: Tensor) -> bool:
    return bool((tensor == tensor.flatten()[:1]).all())


def _with_ancestors(chosen: set[Step], steps: list[Step]) -> set[Step]:
    found = set(chosen)
    for step in reversed(steps):
        if step in found:
            found.update(step.parents)
    return found
