"""A method's inputs, in the forms that users give them and that the file takes."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree


@dataclass(frozen=True)
class Call:
    """The keyword arguments are in the signature's order, so the leaves are in that of the file's inputs."""

    method: str
    signature: inspect.Signature
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @staticmethod
    def of(module: torch.nn.Module, method: str, inputs: Any) -> "Call":
        """`inputs` is a tuple or a list by position, a mapping by name, or the only input."""
        signature = inspect.signature(getattr(module, method))
        try:
            if isinstance(inputs, Mapping):
                bound = signature.bind(**inputs)
            else:
                bound = signature.bind(*(inputs if isinstance(inputs, tuple | list) else [inputs]))
        except TypeError as error:
            raise ValueError(
                f"the inputs do not fit {method}({', '.join(signature.parameters)}): {error}.\n"
                "Pass a tuple of its arguments, or a dict of them by name."
            ) from None
        return Call(method, signature, bound.args, bound.kwargs).mapped(_own_copy)

    @property
    def leaves(self) -> list[Any]:
        return pytree.tree_leaves((self.args, self.kwargs))

    @property
    def file_inputs(self) -> list[Any]:
        """The exporter builds a string into the program, and leaves None in its place."""
        return [None if isinstance(leaf, str) else leaf for leaf in self.leaves]

    def with_leaves(self, leaves: list[Any]) -> "Call":
        args, kwargs = pytree.tree_unflatten(leaves, pytree.tree_structure((self.args, self.kwargs)))
        return replace(self, args=args, kwargs=kwargs)

    def mapped(self, function: Callable[[Any], Any]) -> "Call":
        return self.with_leaves([function(leaf) for leaf in self.leaves])

    def by_name(self) -> dict[str, Any]:
        named: dict[str, Any] = {}
        for name, value in self.signature.bind(*self.args, **self.kwargs).arguments.items():
            is_rest = self.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            named |= value if is_rest else {name: value}
        return named

    def leaf_names(self) -> list[str]:
        paths = (path for path, _ in pytree.tree_leaves_with_path(self.by_name()))
        return [".".join(map(name_of_key, path)) for path in paths]

    def run(self, function: Callable[..., Any]) -> list[Any]:
        """The leaves of the result. Neither they nor the inputs change if the function writes in place."""
        own = self.mapped(_own_copy)
        return [_own_copy(leaf) for leaf in pytree.tree_leaves(function(*own.args, **own.kwargs))]

    def __str__(self) -> str:
        shapes = (str(list(x.shape)) if torch.is_tensor(x) else repr(x) for x in self.leaves)
        return f"{self.method}({', '.join(shapes)})"


def name_of_key(key: Any) -> str:
    if isinstance(key, pytree.GetAttrKey):
        return key.name
    return str(key.key if isinstance(key, pytree.MappingKey) else key.idx)


def _own_copy(leaf: Any) -> Any:
    """The exporter takes an example's strides for the input's, and two that are one tensor for one input."""
    if isinstance(leaf, np.ndarray):
        return torch.from_numpy(leaf.copy())
    if not isinstance(leaf, torch.Tensor):
        return leaf
    keeps_order = not leaf.is_contiguous() and leaf.is_contiguous(memory_format=torch.channels_last)
    order = torch.channels_last if keeps_order else torch.contiguous_format
    return leaf.detach().to("cpu", memory_format=order, copy=True)
