"""Runs a new file beside PyTorch."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import wick
from wick.exporting.calls import Call
from wick.exporting.difference import as_tensor, default_tolerance, is_exact, magnitude, relative_error
from wick.exporting.errors import ExportError, explained
from wick.exporting.job import Job
from wick.exporting.modules import entry_point, twin_of
from wick.exporting.quantizing import Quantized

# Two correct runtimes come to round their activations independently, and are then about as far from each
# other as from the float model. This leaves room for chance.
NOISE_MARGIN = 2


@dataclass(frozen=True)
class Finding:
    """One result of one run. The numbers are shares of its largest element."""

    what: str
    call: Call
    run: int
    error: float
    noise: float  # What quantizing has changed.
    tolerance: float


def run_in_wick(session: Any, call: Call) -> list[Any]:
    results = session.run(call.method, *call.file_inputs)
    return [as_tensor(result) for result in (results if isinstance(results, tuple) else [results])]


class Check:
    def __init__(
        self, job: Job, quantized: dict[str, Quantized], path: Path, tolerance: float | None
    ) -> None:
        self._job, self._quantized, self._tolerance = job, quantized, tolerance
        self._reference = job.untouched
        self._session = wick.load(path)
        self._findings: list[Finding] = []
        self._runs = 0

    def run(self, call: Call) -> bool:
        """Does nothing and returns False if PyTorch refuses the inputs, as it may those that are made up."""
        reference = twin_of(self._reference)
        try:
            in_floats = call.run(entry_point(reference, call.method))
        except Exception:
            return False
        self._reference = reference
        self._runs += 1
        with explained(f"wick cannot run {call}", "Pass check=False to write the file all the same."):
            self._findings += self._compare(call, in_floats)
        return True

    def _compare(self, call: Call, in_floats: list[Any]) -> Iterator[Finding]:
        in_wick = partial(run_in_wick, self._session)
        if (quantized := self._quantized.get(call.method)) is None:
            results, wanted, steps, owner = in_wick(call), in_floats, {}, self._reference
        else:
            results, steps, owner = quantized.in_floats(in_wick, call), quantized.steps, self._job.module
            wanted = quantized.in_floats(lambda inputs: inputs.run(quantized.module), call)

        share = self._tolerance
        if share is None:
            share = default_tolerance(self._reference, [*call.leaves, *in_floats])

        def finding(what: str, got: Any, want: Any, exact: Any, step: float = 0) -> Finding:
            got, want, exact = map(as_tensor, (got, want, exact))
            if is_exact(want):
                tolerance = self._tolerance or 0
            else:
                tolerance = share + (1.1 * step / magnitude(want) if step else 0)
            noise = relative_error(want, exact) if quantized else 0
            return Finding(what, call, self._runs, relative_error(got, want), noise, tolerance)

        for index, values in enumerate(zip(results, wanted, in_floats, strict=True)):
            yield finding(f"output {index}", *values, steps.get(index, 0))
        for name, got in dict(self._session.state(call.method)).items():
            yield finding(f"state '{name}'", got, owner.get_buffer(name), self._reference.get_buffer(name))

    def verdict(self) -> tuple[float, float]:
        """The largest error, and the most that quantizing has changed an output. Or the refusal."""
        noises: dict[tuple[str, str], float] = defaultdict(float)
        for found in self._findings:
            if math.isfinite(found.noise):
                noises[found.call.method, found.what] = max(
                    noises[found.call.method, found.what], found.noise
                )
        for found in self._findings:
            noise = noises[found.call.method, found.what] if self._tolerance is None else 0
            if found.error > (limit := found.tolerance + NOISE_MARGIN * noise):
                raise _refusal(replace(found, tolerance=limit), self._job)
        of_outputs = (found.noise for found in self._findings if found.what.startswith("output"))
        return max((found.error for found in self._findings), default=0), max(of_outputs, default=0)


def _refusal(found: Finding, job: Job) -> ExportError:
    if math.isinf(found.error):
        fault = "differs from PyTorch's in its shape, or in a NaN or an infinity"
    else:
        fault = f"is off by {found.error:.2g} of its largest element, and the limit is {found.tolerance:.2g}"
    if str(found.call) != str(job.examples[found.call.method]):
        cause = "Look for Python that depends on a dynamic size, or raise the min of its Dim."
    elif found.run > len(job.examples):
        cause = "Keep all that changes from run to run in buffers, with register_buffer."
    else:
        cause = "Pass check=False. Unless the module is random, wick.compare then names the layer."
    return ExportError(f"in run {found.run} of the check, {found.call}, {found.what} {fault}.\n{cause}")


def check_file(
    job: Job, quantized: dict[str, Quantized], resized: list[Call], path: Path, tolerance: float | None
) -> tuple[float, float]:
    """Runs the examples twice, so that state carries over, and then the other sizes."""
    with explained("wick cannot load the file", "Pass check=False to write it all the same."):
        check = Check(job, quantized, path, tolerance)
    for call in job.trials or 2 * list(job.examples.values()):
        check.run(call)
    if resized and sum(map(check.run, resized)) == 0:
        warnings.warn(
            f"the file was checked only at the examples' sizes, as PyTorch refuses {resized[-1]}",
            stacklevel=4,
        )
    return check.verdict()
