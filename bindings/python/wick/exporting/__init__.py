"""`wick.export`: from a PyTorch module to a checked .pte file. docs/exporting.md is its manual."""

import os
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from torch import nn

from wick.exporting import huggingface, sizes
from wick.exporting.checking import check_file
from wick.exporting.errors import ExportError
from wick.exporting.job import Job
from wick.exporting.lowering import lower
from wick.exporting.modules import isolated, private_copy
from wick.exporting.quantizing import Quantized, is_quantized, quantize_dynamically, quantize_statically
from wick.exporting.writes import find_writes, traceable

__all__ = ["ExportError", "Exported", "export"]

SCHEMES = (None, "int8", "dynamic-int8", "int4")
HARMFUL_QUANTIZATION = 0.5
OWN_QUANTIZATION_TOLERANCE = 0.1  # There is no float model to say how far apart correct results may be.


@dataclass(frozen=True)
class Exported:
    """Each error is a share of its result's largest element, and is None if the file was not checked."""

    path: Path
    error: float | None
    """The most that the file's results differ from PyTorch's, which is quantized as the file is."""
    quantization_error: float | None
    """The most that quantizing has changed an output."""

    def __fspath__(self) -> str:
        return str(self.path)


def export(
    module: nn.Module,
    example_inputs: Any = None,
    path: str | os.PathLike[str] | None = None,
    *,
    dynamic_shapes: Any = None,
    quantize: Literal["int8", "dynamic-int8", "int4"] | None = None,
    calibration: Any = None,
    int8_io: bool = False,
    context: int | None = None,
    check: bool = True,
    tolerance: float | None = None,
) -> Exported:
    """Writes the module, in eval mode, as a .pte file. The module does not change, nor `path` if this fails.

    Args:
        example_inputs: The arguments of `forward`: a tuple, a dict by name, or a lone tensor. For several
            methods, a dict of those by method; `dynamic_shapes` and `calibration` are then such dicts too.
            Leave it out for a causal language model or Whisper from transformers.
        dynamic_shapes: As for `torch.export.export`. Every dynamic size needs a `max`.
        quantize: "int8" for weights and activations, with `calibration`. "dynamic-int8" or "int4" for the
            weights of linear layers, which then quantize their inputs as they run.
        calibration: Real inputs, each in the form of `example_inputs`.
        int8_io: With "int8", makes the float inputs and outputs int8 too, as for firmware.
        context: The tokens that the cache of a model from transformers holds.
        check: Runs the file in wick, and compares its outputs and its state with PyTorch's.
        tolerance: The error that the check allows, as a share of a result's largest element.

    Raises:
        ExportError: The module cannot be exported, or the check fails.
    """
    if path is None and isinstance(example_inputs, str | os.PathLike):
        example_inputs, path = None, example_inputs
    if path is None:
        raise TypeError("there is no path.\nCall wick.export(module, example_inputs, 'model.pte').")
    _check_options(quantize, calibration, int8_io, tolerance)

    with _replacing(Path(path)) as partial, isolated():
        job = _job_for(private_copy(module), example_inputs, dynamic_shapes, context)
        found = _write(job, partial, quantize, calibration, int8_io, check, tolerance)
    error, noise = found or (None, None)
    if noise is not None and noise > HARMFUL_QUANTIZATION:
        advice = "Calibrate on more real inputs" if quantize == "int8" else "Try more bits"
        warnings.warn(
            f"quantizing has changed an output by {noise:.0%} of its largest element. "
            f"{advice}, and measure the model's accuracy.",
            stacklevel=2,
        )
    return Exported(Path(path), error, noise if quantize else None)


def _check_options(quantize: str | None, calibration: Any, int8_io: bool, tolerance: float | None) -> None:
    if quantize not in SCHEMES:
        raise ValueError(f"quantize is {quantize!r}.\nPass one of {', '.join(map(repr, SCHEMES))}.")
    if quantize == "int8" and calibration is None:
        raise ValueError(
            "quantize='int8' needs calibration.\nPass a hundred or so real inputs, or use 'dynamic-int8'."
        )
    if quantize != "int8" and (calibration is not None or int8_io):
        option = "int8_io" if int8_io else "calibration"
        raise ValueError(f"{option} has no effect with quantize={quantize!r}.\nPass quantize='int8'.")
    if tolerance is not None and not tolerance >= 0:
        raise ValueError(f"tolerance is {tolerance}.\nPass a share from 0 up, such as 0.01.")


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Gives a new file beside `path`, which takes its place on success. A bad path fails before the work."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"'{path}' is not a regular file.\nPass a file's name, such as 'model.pte'.")
    partial = target.with_name(f".wick-{uuid.uuid4().hex}.pte")
    try:
        partial.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _job_for(module: nn.Module, example_inputs: Any, dynamic_shapes: Any, context: int | None) -> Job:
    if example_inputs is not None:
        if context is not None:
            raise ValueError(
                "context is only for a model from transformers.\nPass that with no example inputs."
            )
        return Job.of(module, example_inputs, dynamic_shapes)
    if not huggingface.is_from_transformers(module):
        raise ValueError(
            "there are no example inputs.\nCall wick.export(module, example_inputs, 'model.pte')."
        )
    if dynamic_shapes is not None:
        raise ValueError("dynamic_shapes needs example inputs.\nTo size a model's cache, pass context.")
    return huggingface.job_for(module, context)


def _write(
    job: Job,
    path: Path,
    scheme: str | None,
    calibration: Any,
    int8_io: bool,
    check: bool,
    tolerance: float | None,
) -> tuple[float, float] | None:
    state, written_inputs = find_writes(job)
    programs = {
        method: job.capture(traceable(job.module, example, written_inputs[method]), example)
        for method, example in job.examples.items()
    }
    resized = []
    for method, program in programs.items():
        sizes.require_bounds(program, job.examples[method])
        resized += [] if job.trials else sizes.at_other_sizes(program, job.examples[method])

    quantized: dict[str, Quantized] = {}
    if scheme is None and tolerance is None and any(map(is_quantized, programs.values())):
        tolerance = OWN_QUANTIZATION_TOLERANCE
    elif scheme == "int8":
        quantized = quantize_statically(job, programs, state, calibration, int8_io=int8_io)
    elif scheme is not None:
        quantized = quantize_dynamically(programs, state, four_bits=scheme == "int4")
    constants = dict(job.constants)
    for method, rewritten in quantized.items():
        programs[method] = job.capture(rewritten.module, rewritten.encoded(job.examples[method]))
        constants |= rewritten.constants(method)

    with path.open("wb") as file:
        lower(programs, job.examples, constants).write_to_file(file)
        file.flush()
        os.fsync(file.fileno())
    return check_file(job, quantized, resized, path, tolerance) if check else None
