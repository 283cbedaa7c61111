"""Copies of the user's module, which is itself never run or changed."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn


@contextmanager
def isolated() -> Iterator[None]:
    """Leaves the caller's random state alone. Tensors count their writes, unlike in inference mode."""
    with torch.inference_mode(False), torch.no_grad(), torch.random.fork_rng(devices=[]):
        yield


def private_copy(module: nn.Module) -> nn.Module:
    """On the CPU and in eval mode."""
    if not isinstance(module, nn.Module):
        raise TypeError(
            f"the module is of type {type(module).__name__}.\n"
            "Pass a torch.nn.Module. Of an ExportedProgram, pass its module()."
        )
    module = getattr(module, "_orig_mod", module)  # From under torch.compile.
    # weight_norm and pruning keep computed weights as plain attributes, which deepcopy refuses.
    computed = {
        id(value): value.detach().clone()
        for part in module.modules()
        for value in (*vars(part).values(), *part.buffers(recurse=False))
        if isinstance(value, torch.Tensor) and not value.is_leaf
    }
    copied = copy.deepcopy(module, computed).cpu().requires_grad_(False)
    if not isinstance(copied, torch.fx.GraphModule):  # One from torch.export has its mode built in.
        copied.eval()
    return copied


def twin_of(module: nn.Module) -> nn.Module:
    """The same parameters, with state of its own."""
    return copy.deepcopy(module, {id(parameter): parameter for parameter in module.parameters()})


def entry_point(module: nn.Module, method: str) -> Any:
    return module if method == "forward" else getattr(module, method)  # The first runs hooks too.
