"""Works out what each output of a sample must be, from PyTorch alone."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.testing._comparison import default_tolerances
from torch.testing._internal.common_device_type import precisionOverride, toleranceOverride
from torch.testing._internal.opinfo.core import DecorateInfo

from wick_tools.conformance.compare import distribution_distance
from wick_tools.conformance.samples import Sample
from wick_tools.conformance.store import Output
from wick_tools.export import to_numpy

Expectation = tuple[Output, dict[str, np.ndarray]]

# Operators whose last output is indices, of which PyTorch may return any among equal elements, with the
# position of their `dim` argument.
DIM_ARGUMENT = {"argsort": 1, "kthvalue": 2, "median": 1, "mode": 1, "nanmedian": 1, "sort": 1, "topk": 2}
TOPK_SORTED_ARGUMENT = 4
POOLED_DRAWS, CALIBRATION_DRAWS, DISTANCE_MARGIN = 30, 100, 1.5
DERIVATIVE_TESTS = re.compile("grad|backward|forward_ad|vjp|jvp", re.IGNORECASE)


def declared_overrides(sample: Sample) -> Iterator[Any]:
    """The decorators that the OpInfo applies to tests of its values on a CPU."""
    for entry in sample.op.decorators:
        if not isinstance(entry, DecorateInfo):
            yield entry
        elif (
            entry.active_if
            and (entry.device_type is None or "cpu" in entry.device_type)
            and (entry.dtypes is None or sample.dtype in entry.dtypes)
            and not DERIVATIVE_TESTS.search(f"{entry.cls_name} {entry.test_name}")
        ):
            yield from entry.decorators


def tolerances(sample: Sample, value: Any) -> tuple[float, float]:
    dtype = value.dtype if torch.is_tensor(value) else torch.from_numpy(np.array(value)).dtype
    rtol, atol = default_tolerances(dtype)
    if dtype.is_floating_point or dtype.is_complex:
        for override in declared_overrides(sample):
            if isinstance(override, toleranceOverride) and (wider := override.d.get(sample.dtype)):
                rtol, atol = max(rtol, wider.rtol), max(atol, wider.atol)
            elif isinstance(override, precisionOverride):
                atol = max(atol, override.d.get(sample.dtype, 0))
    return rtol, atol


def plain(sample: Sample, value: Any) -> Expectation:
    return Output(str(sample), *tolerances(sample, value)), {"want": to_numpy(value)}


def argument(sample: Sample, position: int, name: str, default: Any) -> Any:
    return sample.args[position] if position < len(sample.args) else sample.kwargs.get(name, default)


def allow_ties(sample: Sample, expectations: list[Expectation]) -> None:
    name = sample.op.name
    has_indices = len(expectations) == 2 or name == "argsort"
    if name not in DIM_ARGUMENT or not has_indices or sample.kwargs.get("stable") or not sample.args[0].ndim:
        return
    for output, _ in expectations:
        output.dim = argument(sample, DIM_ARGUMENT[name], "dim", -1) % sample.args[0].ndim
        output.unordered = name == "topk" and not argument(sample, TOPK_SORTED_ARGUMENT, "sorted", True)
    indices, arrays = expectations[-1]
    indices.rule, arrays["source"] = "selects", to_numpy(sample.args[0])


def allow_any_draw(sample: Sample, expectations: list[Expectation]) -> None:
    """The limit comes from how far PyTorch's own draws stray, so it holds for correlated elements too."""
    draws = [[to_numpy(x) for x in sample.copy().call()] for _ in range(POOLED_DRAWS + CALIBRATION_DRAWS)]
    for (output, arrays), results in zip(expectations, zip(*draws, strict=True), strict=True):
        if any(not np.array_equal(result, arrays["want"], equal_nan=True) for result in results):
            pool = np.stack(results[:POOLED_DRAWS])
            worst = max(distribution_distance(draw, pool, output) for draw in results[POOLED_DRAWS:])
            output.rule, output.distance, arrays["pool"] = "distribution", DISTANCE_MARGIN * worst, pool


def add_double_precision(sample: Sample, expectations: list[Expectation]) -> None:
    def widen(t: torch.Tensor) -> torch.Tensor:
        wide = torch.complex128 if t.is_complex() else torch.float64 if t.is_floating_point() else t.dtype
        return t.to(wide, copy=True)

    try:
        results = sample.with_tensors([widen(t) for t in sample.tensors]).call()
    except Exception:  # Some samples name their dtype in another argument.
        return
    for (_, arrays), result in zip(expectations, results, strict=True):
        if arrays["want"].dtype.kind in "fc" and to_numpy(result).shape == arrays["want"].shape:
            arrays["double"] = to_numpy(result)


def expect(sample: Sample) -> tuple[list[Expectation], list[Expectation]]:
    """What the sample returns, and what each of its tensors holds afterwards."""
    called = sample.copy()
    results = [plain(sample, value) for value in called.call()]
    if sample.op.has_nondeterministic_output:
        for output, _ in results:
            output.rule = "shape"
    elif sample.is_random():
        allow_any_draw(sample, results)
    else:
        allow_ties(sample, results)
        add_double_precision(sample, results)

    # An in-place operator returns its tensor, and then that is judged like the result.
    afterwards = [plain(sample, tensor) for tensor in called.tensors]
    for i, (_, arrays) in enumerate(afterwards):
        for result in results:
            if result[0].rule == "distribution" and np.array_equal(result[1]["want"], arrays["want"]):
                afterwards[i] = result
    return results, afterwards
