"""What is to be exported."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn
from torch.export import ExportedProgram

from wick.exporting.calls import Call
from wick.exporting.errors import explained
from wick.exporting.modules import twin_of
from wick.exporting.sizes import without_dynamic_ones


@dataclass
class Job:
    module: nn.Module
    examples: dict[str, Call]  # This and the next are by method.
    dynamic_shapes: dict[str, Any] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)
    trials: list[Call] = field(default_factory=list)  # To check the file with, if not from the examples.
    names_methods: bool = False

    def __post_init__(self) -> None:
        self.untouched = twin_of(
            self.module
        )  # Tracing runs the module's Python, which may change attributes.

    @staticmethod
    def of(module: nn.Module, example_inputs: Any, dynamic_shapes: Any) -> "Job":
        job = Job(module, {}, names_methods=_names_methods(module, example_inputs))
        for method, inputs in (example_inputs if job.names_methods else {"forward": example_inputs}).items():
            job.examples[method] = Call.of(module, method, inputs)
        for method, shapes in job.by_method("dynamic_shapes", dynamic_shapes).items():
            if isinstance(shapes, dict):  # torch.export wants every argument listed.
                shapes = dict.fromkeys(job.examples[method].by_name()) | shapes
            job.dynamic_shapes[method] = shapes
            job.examples[method] = without_dynamic_ones(job.examples[method], shapes)
        return job

    def by_method(self, option: str, value: Any) -> dict[str, Any]:
        if value is None or not self.names_methods:
            return {} if value is None else {"forward": value}
        if not isinstance(value, Mapping) or not value.keys() <= self.examples.keys():
            raise ValueError(
                f"{option} does not say which method it is for.\n"
                f"Pass a dict whose keys are among {', '.join(map(repr, self.examples))}."
            )
        return dict(value)

    def capture(self, function: nn.Module, example: Call) -> ExportedProgram:
        fix = "The error above this one has PyTorch's advice, and the line of the module."
        with explained(f"torch.export cannot trace '{example.method}'", fix):
            shapes = self.dynamic_shapes.get(example.method)
            return torch.export.export(function, example.args, example.kwargs, dynamic_shapes=shapes)


def _names_methods(module: nn.Module, inputs: Any) -> bool:
    if not isinstance(inputs, Mapping):
        return False
    arguments = inspect.signature(module.forward).parameters
    is_method = {key: key not in arguments and inspect.ismethod(getattr(module, key, None)) for key in inputs}
    if any(is_method.values()) and not all(is_method.values()):
        unknown = next(key for key, found in is_method.items() if not found)
        raise ValueError(
            f"{type(module).__name__} has no method {unknown!r}.\n"
            "The keys of example_inputs are either all methods, or all arguments of forward."
        )
    return any(is_method.values())
