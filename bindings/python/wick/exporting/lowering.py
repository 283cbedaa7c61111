"""From captured methods to a file, with the settings that the exporter's defaults get wrong."""

import warnings
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from executorch.exir import EdgeCompileConfig, ExecutorchBackendConfig, ExecutorchProgramManager, to_edge
from executorch.exir.passes import MemoryPlanningPass
from torch.export import ExportedProgram
from torch.utils import _pytree as pytree

from wick.exporting.calls import Call, name_of_key
from wick.exporting.errors import explained

# The second registers the quantized operators' out variants, and needs the first's symbols.
import_module("executorch.extension.pybindings.portable_lib")
import_module("executorch.kernels.quantized")


def lower(
    programs: dict[str, ExportedProgram], examples: dict[str, Call], constants: dict[str, Any]
) -> ExecutorchProgramManager:
    """It uses no partitioner, as wick fuses layers itself and the partitioners change some models."""
    fix = "The error above this one names the operator. Write that part of the module in another way."
    with explained("ExecuTorch's exporter cannot take the module", fix), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Mutation on a buffer")  # It says that first values are lost.
        # wick has many operators outside Core ATen, and a load names any that it lacks.
        settings = EdgeCompileConfig(_check_ir_validity=False)
        edge = to_edge(programs, constant_methods=constants or None, compile_config=settings)
        methods = {method: edge.exported_program(method) for method in programs}
        state = {name for p in methods.values() for name in p.graph_signature.buffers_to_mutate.values()}
        for method, program in methods.items():
            _store_first_values(program, state)
            _keep_names(program, examples[method])
        planner = MemoryPlanningPass(share_mutable_buffers=len(methods) > 1 and bool(state))
        config = ExecutorchBackendConfig(memory_planning_pass=planner, emit_mutable_buffer_names=True)
        return edge.to_executorch(config)


def _store_first_values(program: ExportedProgram, state: set[str]) -> None:
    """State starts as zeros unless the file says otherwise, so an empty cache takes no room."""
    buffers = program.state_dict | program.constants
    for node in program.graph.find_nodes(op="placeholder"):
        name = program.graph_signature.inputs_to_buffers.get(node.name)
        if name in state and buffers[name].any():
            node.meta["et_init_buffer"] = True


def _keep_names(program: ExportedProgram, example: Call) -> None:
    """Describes every input as a keyword argument, as only those have names in the file."""
    signature = program.module_call_graph[0].signature
    outputs = pytree.tree_unflatten([0] * signature.out_spec.num_leaves, signature.out_spec)
    signature.in_spec = pytree.tree_structure(((), _in_plain_containers(example.by_name())))
    signature.out_spec = pytree.tree_structure(_in_plain_containers(outputs))


def _in_plain_containers(tree: Any) -> Any:
    """The exporter refuses most named tuples, and writes no field names for other classes."""
    if pytree.tree_is_leaf(tree):
        return 0
    children = pytree.tree_leaves_with_path(tree, is_leaf=lambda child: child is not tree)
    if not isinstance(tree, Mapping) and all(isinstance(key, pytree.SequenceKey) for (key,), _ in children):
        parts = [_in_plain_containers(child) for _, child in children]
        return parts if isinstance(tree, list) else tuple(parts)
    return {name_of_key(key): _in_plain_containers(child) for (key,), child in children}
