"""int8 weights and activations, whose scales are chosen ahead of time from real inputs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
from torch import Tensor
from torch.fx import GraphModule, Node
from torchao.quantization.pt2e.quantize_pt2e import prepare_pt2e

from wick.exporting.calls import Call

QUANTIZE = torch.ops.quantized_decomposed.quantize_per_tensor.default
DEQUANTIZE = torch.ops.quantized_decomposed.dequantize_per_tensor.default


@dataclass(frozen=True)
class Encoding:
    """An int8 stands for `scale * (integer - zero_point)`."""

    scale: float
    zero_point: int

    @staticmethod
    def of_conversion(node: Node) -> "Encoding":
        return Encoding(*node.args[1:3])

    @staticmethod
    def covering(low: float, high: float) -> "Encoding":
        low, high = min(low, 0), max(high, 0)
        scale = (high - low) / 255 or 1.0
        return Encoding(scale, round(-128 - low / scale))

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.scale, self.zero_point, -128, 127, torch.int8

    def encode(self, reals: Tensor) -> Tensor:
        return QUANTIZE(reals, *self.arguments)

    def decode(self, integers: Tensor) -> Tensor:
        return DEQUANTIZE(integers, *self.arguments)


def with_observers(module: GraphModule, state: set[str]) -> GraphModule:
    """State stays in float. The quantizer would freeze it as a weight, or send a write to a rounded copy."""
    of_inputs: set[Node] = set()
    of_state: set[Node] = set()
    for node in module.graph.nodes:
        sources = node.all_input_nodes
        if node.op == "placeholder" or of_inputs.intersection(sources):
            of_inputs.add(node)
        if (node.op == "get_attr" and node.target in state) or (
            of_state.intersection(sources) and (node not in of_inputs or _returns_its_argument(node))
        ):
            of_state.add(node)
    quantizer = xnnpack_quantizer.XNNPACKQuantizer()
    quantizer.set_global(xnnpack_quantizer.get_symmetric_quantization_config(is_per_channel=True))
    quantizer.set_filter_function(lambda node: of_state.isdisjoint(node.all_input_nodes))
    return prepare_pt2e(module, quantizer)


def _returns_its_argument(node: Node) -> bool:
    schema = getattr(node.target, "_schema", None)
    return schema is not None and any(result.alias_info for result in schema.returns)


def in_example_sizes(batches: Iterable[Call], example: Call) -> Iterator[Call]:
    """Cuts up larger batches, as the graph has the example's batch size built in."""
    for batch in batches:
        pairs = [
            (given, wanted)
            for given, wanted in zip(batch.leaves, example.leaves, strict=True)
            if torch.is_tensor(given) and given.shape != wanted.shape
        ]
        is_larger = all(
            a.dim() == b.dim() and a.shape[1:] == b.shape[1:] and len(a) > len(b) for a, b in pairs
        )
        sizes = {(len(given), len(wanted)) for given, wanted in pairs} if is_larger else set()
        if len(sizes) != 1:
            yield batch
            continue
        ((total, size),) = sizes
        cut = {id(given) for given, _ in pairs}
        for start in range(0, total, size):
            first = min(start, total - size)
            yield batch.with_leaves([x[first : first + size] if id(x) in cut else x for x in batch.leaves])


def output_steps(module: GraphModule) -> dict[int, float]:
    """The distance between neighbouring values of each output that is rounded."""
    ends = (_before_reshapes(node) for node in module.graph.output_node().args[0])
    return {i: node.args[1] for i, node in enumerate(ends) if getattr(node, "target", None) is DEQUANTIZE}


def _is_reshape(node: Any) -> bool:
    return getattr(getattr(node, "target", None), "is_view", False)


def _before_reshapes(node: Any) -> Any:
    while _is_reshape(node):
        node = node.args[0]
    return node


def _after_reshapes(node: Node) -> Iterator[Node]:
    for reader in node.users:
        yield from _after_reshapes(reader) if _is_reshape(reader) else [reader]


class Ranges(dict[int, tuple[float, float]]):
    """The least and the most of each float32 tensor in the lists that it is shown, by position."""

    def widen(self, values: list[Any]) -> None:
        for index, value in enumerate(values):
            if torch.is_tensor(value) and value.dtype == torch.float32 and value.numel() > 0:
                low, high = self.get(index, (0.0, 0.0))
                self[index] = min(low, value.min().item()), max(high, value.max().item())


def take_int8(module: GraphModule, ranges: Ranges) -> dict[int, Encoding]:
    """Makes the float inputs int8, each in the encoding of the layer that reads it if there is one."""
    graph, encodings = module.graph, {}
    for index, node in enumerate(graph.find_nodes(op="placeholder")):
        if index not in ranges:
            continue
        wanted = (Encoding.of_conversion(n) for n in _after_reshapes(node) if n.target is QUANTIZE)
        encoding = encodings[index] = next(wanted, Encoding.covering(*ranges[index]))
        readers = list(node.users)
        for reader in readers:
            if reader.target is QUANTIZE and Encoding.of_conversion(reader) == encoding:
                reader.replace_all_uses_with(node)
                graph.erase_node(reader)
            else:
                with graph.inserting_before(reader):
                    reader.replace_input_with(
                        node, graph.call_function(DEQUANTIZE, (node, *encoding.arguments))
                    )
    module.recompile()
    return encodings


def give_int8(module: GraphModule, ranges: Ranges) -> dict[int, Encoding]:
    """The same for the outputs."""
    graph, encodings = module.graph, {}
    results = list(graph.output_node().args[0])
    for index in ranges:
        result, source = results[index], _before_reshapes(results[index])
        is_rounded = source.target is DEQUANTIZE
        encodings[index] = Encoding.of_conversion(source) if is_rounded else Encoding.covering(*ranges[index])
        if result.target is DEQUANTIZE:
            results[index] = result.args[0]
        else:
            with graph.inserting_before(graph.output_node()):
                results[index] = graph.call_function(QUANTIZE, (result, *encodings[index].arguments))
    graph.output_node().args = (results,)
    module.recompile()
    return encodings
