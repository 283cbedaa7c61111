"""ExecuTorch's exporter as others use it, with its defaults and its partitioners, for tests and benchmarks.

For a good file, use `wick.export`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from executorch.exir import EdgeCompileConfig, EdgeProgramManager, to_edge_transform_and_lower
from torch.export import ExportedProgram
from torch.utils._pytree import tree_leaves


def xnnpack_partitioner() -> Any:
    # Imported here since it takes seconds, and a plain export does not need it.
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    return XnnpackPartitioner()


def to_edge(
    methods: ExportedProgram | dict[str, ExportedProgram],
    partitioners: Sequence[Any] = (),
    constants: dict[str, Any] | None = None,
    etrecord: bool = False,
) -> EdgeProgramManager:
    """Lowers to the edge dialect, letting operators outside Core ATen through."""
    options: dict[str, Any] = {"generate_etrecord": True} if etrecord else {}  # Older releases lack it.
    return to_edge_transform_and_lower(
        methods,
        partitioner=list(partitioners) or None,
        constant_methods=constants,
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
        **options,
    )


def export_for_xnnpack(model: torch.nn.Module, inputs: tuple[Any, ...]) -> bytes:
    """The file that ExecuTorch's users ship."""
    return bytes(to_edge(torch.export.export(model, inputs), [xnnpack_partitioner()]).to_executorch().buffer)


def to_numpy(value: torch.Tensor | bool | float) -> np.ndarray:
    """A copy of `value` as `wick run` writes it: C order, a scalar as 0-d, bfloat16 as float32."""
    if not isinstance(value, torch.Tensor):
        return np.array(value)
    tensor = value.detach().resolve_conj().resolve_neg()
    wider = {torch.bfloat16: torch.float32, torch.complex32: torch.complex64}
    return np.array(tensor.to(wider.get(tensor.dtype, tensor.dtype)).numpy(), order="C")


def run_eagerly(model: torch.nn.Module, inputs: Sequence[Any]) -> list[np.ndarray]:
    """PyTorch's outputs, flattened as the exporter flattens them."""
    with torch.no_grad():
        return [to_numpy(leaf) for leaf in tree_leaves(model(*inputs))]
