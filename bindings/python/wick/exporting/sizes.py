"""The sizes that a dynamic method takes."""

from collections.abc import Iterator
from typing import Any

import sympy
import torch
from torch.export import Dim, ExportedProgram
from torch.export.graph_signature import InputKind

from wick.exporting.calls import Call
from wick.exporting.errors import ExportError


def without_dynamic_ones(example: Call, shapes: Any) -> Call:
    """torch.export fixes a size that is 1 in the example, as a batch's often is. So that becomes 2."""
    named = example.by_name()
    marked = list(_marked_dims(named if isinstance(shapes, dict) else list(named.values()), shapes))

    def grown(leaf: Any) -> Any:
        for dim in [dim for tensor, dim in marked if tensor is leaf and leaf.shape[dim : dim + 1] == (1,)]:
            leaf = torch.cat([leaf, leaf], dim)
        return leaf

    return example.mapped(grown)


def _marked_dims(value: Any, shapes: Any) -> Iterator[tuple[torch.Tensor, int]]:
    """Faults in `shapes` are left for torch.export to explain."""
    entries = shapes if isinstance(shapes, dict) else dict(enumerate(shapes)) if _is_sequence(shapes) else {}
    if torch.is_tensor(value):
        for dim, size in entries.items():
            if isinstance(dim, int) and not isinstance(size, int | None) and size != Dim.STATIC:
                yield value, dim
    elif isinstance(value, dict) or _is_sequence(value):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _marked_dims(part, entries.get(key))


def _is_sequence(value: Any) -> bool:
    return isinstance(value, tuple | list)


def _traced_inputs(program: ExportedProgram) -> list[Any]:
    nodes = zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True)
    return [node.meta.get("val") for node, spec in nodes if spec.kind is InputKind.USER_INPUT]


def dynamic_sizes(program: ExportedProgram) -> Iterator[tuple[int, int, Any]]:
    """The input, the dimension and the expression of each."""
    for index, value in enumerate(_traced_inputs(program)):
        for dim, size in enumerate(value.shape if torch.is_tensor(value) else ()):
            if isinstance(size, torch.SymInt) and size.node.expr.free_symbols:
                yield index, dim, size.node.expr


def require_bounds(program: ExportedProgram, example: Call) -> None:
    """Without one, the exporter takes the example's size for the bound."""
    for name, value in zip(example.leaf_names(), _traced_inputs(program), strict=True):
        if isinstance(value, torch.SymInt):
            raise ExportError(
                f"input '{name}' of '{example.method}' is an int that varies, which a file cannot take.\n"
                "Make it a tensor of one element."
            )
    for index, dim, size in dynamic_sizes(program):
        if not all(program.range_constraints[symbol].upper.is_Integer for symbol in size.free_symbols):
            raise ExportError(
                f"dimension {dim} of input '{example.leaf_names()[index]}' of '{example.method}' is dynamic, "
                "but has no upper bound.\nGive it one, as in torch.export.Dim('length', max=512)."
            )


def at_other_sizes(program: ExportedProgram, example: Call) -> list[Call]:
    """The example at its smallest sizes, where broadcasting and squeezing differ, and next to its own.

    A part of an input is more likely to be valid than a repetition, so it grows only if it cannot shrink.
    """
    sizes, leaves = list(dynamic_sizes(program)), example.leaves
    smallest, nearest = {}, {}
    for index, dim, size in sizes:
        (symbol,) = size.free_symbols
        own = int(sympy.solve(size - leaves[index].shape[dim], symbol)[0])
        limits = program.range_constraints[symbol]
        smallest[symbol] = min(own, max(int(limits.lower), 1))
        nearest[symbol] = own - 1 if own - 1 > smallest[symbol] else min(own + 1, int(limits.upper))

    def resized(values: dict[Any, int]) -> Call:
        changed = list(leaves)
        for index, dim, size in sizes:
            places = torch.arange(int(size.subs(values))) % leaves[index].shape[dim]
            changed[index] = changed[index].index_select(dim, places)
        return example.with_leaves(changed)

    return [resized(smallest), resized(nearest)] if sizes else []
