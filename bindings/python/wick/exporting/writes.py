"""What a module writes to, and how to have that traced."""

import copy
from typing import Any

import torch
from torch import nn
from torch.utils import _pytree as pytree

from wick.exporting.calls import Call
from wick.exporting.errors import ExportError, explained
from wick.exporting.job import Job
from wick.exporting.modules import entry_point, twin_of


def find_writes(job: Job) -> tuple[set[str], dict[str, set[int]]]:
    """Runs the examples, and gives what they write to: buffers by name, and inputs by position."""
    module, inputs = twin_of(job.module), {}
    buffers = {name: (buffer, buffer._version) for name, buffer in module.named_buffers()}
    parameters = {name: parameter._version for name, parameter in module.named_parameters()}
    for method, example in job.examples.items():
        call = example.mapped(copy.deepcopy)
        versions = {i: leaf._version for i, leaf in enumerate(call.leaves) if torch.is_tensor(leaf)}
        with explained(f"PyTorch cannot run {call}", "Pass example inputs that the module takes."):
            entry_point(module, method)(*call.args, **call.kwargs)
        inputs[method] = {i for i, version in versions.items() if call.leaves[i]._version != version}
    for name, parameter in module.named_parameters():
        if parameter._version != parameters.get(name):
            raise ExportError(f"the module writes to its parameter '{name}'.\nKeep state in a buffer.")
    now = dict(module.named_buffers())
    state = {
        name for name, (old, version) in buffers.items() if now[name] is not old or old._version != version
    }
    return state, inputs


def traceable(module: nn.Module, example: Call, written_inputs: set[int]) -> nn.Module:
    """A module whose `forward` is the example's method, with the same tensors under the same names."""

    def forward(*args: Any, **kwargs: Any) -> Any:
        # A run never writes to the caller's inputs, and the exporter would put each in front of the outputs.
        leaves, structure = pytree.tree_flatten((args, kwargs))
        own = [leaf.clone() if i in written_inputs else leaf for i, leaf in enumerate(leaves)]
        args, kwargs = pytree.tree_unflatten(own, structure)
        before = [
            (part._buffers, *entry) for part in list(module.modules())[1:] for entry in part._buffers.items()
        ]
        results = entry_point(module, example.method)(*args, **kwargs)

        # torch.export drops `self.buffer = value` in a submodule, so it becomes a write in place.
        assigned = [
            (owner, name, old, owner[name].clone()) for owner, name, old in before if owner[name] is not old
        ]
        if assigned:
            results = pytree.tree_map_only(torch.Tensor, torch.clone, results)
        for owner, name, old, new in assigned:
            owner[name] = old.copy_(new)
        return results

    forward.__signature__ = example.signature  # type: ignore[attr-defined]
    entry = copy.copy(module)
    entry.forward = forward
    entry._forward_hooks, entry._forward_pre_hooks = {}, {}
    return entry
