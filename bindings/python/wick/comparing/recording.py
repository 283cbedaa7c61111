"""Runs a module, and keeps the result of every PyTorch function that it calls."""

import linecache
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from wick.exporting.calls import Call

_TORCH = os.path.dirname(torch.__file__) + os.sep


@dataclass(frozen=True)
class Source:
    """Where a result was computed."""

    layer: str
    """The submodule's name, as in `named_modules()`. That of the module itself is empty."""
    layer_type: str
    function: str
    file: str
    line: int

    @property
    def code(self) -> str:
        return linecache.getline(self.file, self.line).strip()


@dataclass(eq=False)
class Step:
    """A tensor that depends on the inputs."""

    index: int
    value: Tensor
    source: Source
    parents: list["Step"]
    has_weights: bool
    outputs: list[int] = field(default_factory=list)  # The positions of the method's outputs that it is.


def record(module: nn.Module, function: Callable[..., Any], call: Call) -> tuple[list[Step], list[Any]]:
    """The steps and the outputs. It leaves hooks on the module."""
    recorder = _Recorder(module, call.leaves)
    with recorder:
        results = function(*call.args, **call.kwargs)
    outputs = pytree.tree_leaves(results)
    for position, output in enumerate(outputs):
        for step in recorder.makers_of(output)[-1:] if torch.is_tensor(output) else ():
            step.outputs.append(position)
    return recorder.steps, outputs


def _tensors_in(tree: Any) -> list[Tensor]:
    """Those whose memory holds their elements."""
    plain = (x for x in pytree.tree_leaves(tree) if type(x) in (Tensor, nn.Parameter))
    return [x for x in plain if x.layout is torch.strided and not x.is_nested]


class _Recorder(TorchFunctionMode):
    def __init__(self, module: nn.Module, inputs: list[Any]) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self._inputs = {id(x) for x in inputs}
        self._makers: dict[int, Step] = {}  # By the tensor's id.
        self._writers: dict[int, Step] = {}  # By its storage, which views share.
        self._kept: list[Tensor] = []  # So that neither key is used again.
        self._layers = [("", type(module).__name__)]
        for name, layer in module.named_modules():
            if not isinstance(layer, torch.jit.ScriptModule):
                entry = name, type(layer).__name__
                layer.register_forward_pre_hook(lambda *_, entry=entry: self._layers.append(entry))
                layer.register_forward_hook(lambda *_: self._layers.__delitem__(-1), always_call=True)

    def makers_of(self, tensor: Tensor) -> list[Step]:
        found = self._makers.get(id(tensor)), self._writers.get(tensor.untyped_storage().data_ptr())
        return sorted({step for step in found if step is not None}, key=lambda step: step.index)

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.compiler.is_compiling():  # As inside torch.cond, whose tensors have no elements.
            return function(*args, **(kwargs or {}))
        operands = _tensors_in((args, kwargs))
        versions = [x._version for x in operands]
        result = function(*args, **(kwargs or {}))
        varying = [x for x in operands if id(x) in self._inputs or self.makers_of(x)]
        if not varying:
            return result
        written = [x for x, version in zip(operands, versions, strict=True) if x._version != version]
        made = [x for x in _tensors_in(result) if not any(x is operand for operand in operands)]
        parents = [step for x in varying for step in self.makers_of(x)]
        has_weights = any(x.is_floating_point() and not any(x is y for y in varying) for x in operands)
        for tensor in (*written, *made):
            value = tensor.clone(memory_format=torch.contiguous_format)
            step = Step(len(self.steps), value, self._source(function), parents, has_weights)
            self.steps.append(step)
            self._makers[id(tensor)] = step
            self._kept.append(tensor)
            if any(tensor is x for x in written):
                self._writers[tensor.untyped_storage().data_ptr()] = step
        return result

    def _source(self, function: Any) -> Source:
        """The innermost line that is the user's, or else the one in PyTorch's own layer."""
        frames: list[FrameType] = []
        frame: FrameType | None = sys._getframe(2)
        while frame is not None and frame.f_code is not record.__code__:
            frames.append(frame)
            frame = frame.f_back
        of_user = (frame for frame in frames if not frame.f_code.co_filename.startswith(_TORCH))
        of_layer = (frame for frame in frames if frame.f_code.co_name == "forward")
        chosen = next(of_user, None) or next(of_layer, None) or sys._getframe(2)
        name = getattr(function, "__name__", str(function)).strip("_")
        return Source(*self._layers[-1], name, chosen.f_code.co_filename, chosen.f_lineno)
