"""Exports the samples of one program as a single method with many inputs and outputs."""

import contextlib
import itertools
import signal
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from executorch.exir import schema
from executorch.exir.tensor import get_scalar_type
from torch.export import Dim
from torch.export.graph_signature import OutputKind

from wick_tools.conformance.expectations import expect
from wick_tools.conformance.samples import Sample, choose, dtype_name
from wick_tools.conformance.store import Record, Store
from wick_tools.export import run_eagerly, to_edge, to_numpy

ATTEMPT_CPU_S = 30
Exported = tuple[Record, bytes, dict[str, np.ndarray]]


class Calls(torch.nn.Module):
    def __init__(self, samples: list[Sample]) -> None:
        super().__init__()
        # In a closure, where the exporter does not take the samples' own tensors for constants.
        self.samples: Callable[[], list[Sample]] = lambda: samples

    def forward(self, *tensors: torch.Tensor) -> list[Any]:
        given = iter(tensors)
        calls = [s.with_tensors(list(itertools.islice(given, len(s.tensors)))) for s in self.samples()]
        return [result for call in calls for result in call.call()]


@contextlib.contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    def expire(*_: Any) -> None:
        raise TimeoutError(f"the exporter took over {seconds} s")

    signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def note_operators(method: schema.ExecutionPlan, record: Record) -> None:
    for instruction in method.chains[0].instructions:
        call = instruction.instr_args
        if not isinstance(call, schema.KernelCall):
            continue
        op = method.operators[call.op_index]
        name = f"{op.name}.{op.overload}".rstrip(".")
        values = [method.values[i].val for i in call.args]
        types = [get_scalar_type(v.scalar_type) for v in values if isinstance(v, schema.Tensor)]
        # The first tensor is the operand, unless it is a condition or a mask.
        types = types[1:2] if op.name == "aten::where" else types[:1]
        record.operators[name] = sorted({*record.operators.get(name, []), *map(dtype_name, types)})
        with contextlib.suppress(AttributeError):
            namespace, base = op.name.split("::")
            overloads = getattr(getattr(torch.ops, namespace), base)
            record.schemas[name] = str(getattr(overloads, op.overload or "default")._schema)


def export_samples(samples: list[Sample], dynamic: bool) -> Exported:
    def inputs() -> tuple[torch.Tensor, ...]:
        return tuple(tensor.clone() for sample in samples for tensor in sample.tensors)

    # Each size may vary up to more than twice the sample's, unless the operator needs it fixed.
    bounds = tuple({d: Dim.AUTO(max=2 * n + 1) for d, n in enumerate(t.shape) if n > 1} for t in inputs())
    exported = torch.export.export(Calls(samples), inputs(), dynamic_shapes=(bounds,) if dynamic else None)
    if dynamic and not exported.range_constraints:
        raise ValueError("the exporter made every size static")
    edge = to_edge(exported)

    results, afterwards = zip(*map(expect, samples), strict=True)
    signature = edge.exported_program().graph_signature
    by_input = dict(zip(signature.user_inputs, itertools.chain(*afterwards), strict=True))
    mutated = [by_input[s.target] for s in signature.output_specs if s.kind == OutputKind.USER_INPUT_MUTATION]
    expectations = [*mutated, *itertools.chain(*results)]

    arrays = {f"input_{i}": to_numpy(tensor) for i, tensor in enumerate(inputs())}
    for i, (_, named) in enumerate(expectations):
        arrays |= {f"{key}_{i}": array for key, array in named.items()}
    with contextlib.suppress(Exception):  # Without these results, no difference is put down to the exporter.
        decomposed = run_eagerly(edge.exported_program().module(), inputs())
        arrays |= {f"edge_{i}": array for i, array in enumerate(decomposed, len(mutated))}

    program = edge.to_executorch()
    record = Record(
        samples=len(samples),
        input_dtypes=[dtype_name(tensor.dtype) for tensor in inputs()],
        outputs=[output for output, _ in expectations],
    )
    note_operators(program.executorch_program.execution_plan[0], record)
    return record, bytes(program.buffer), arrays


def attempt(samples: list[Sample], dynamic: bool) -> Exported | str:
    """The export, or why there is none."""
    try:
        with cpu_limit(ATTEMPT_CPU_S), torch.no_grad():
            torch.manual_seed(0)
            return export_samples(samples, dynamic)
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        first_line = str(cause).strip().partition("\n")[0]
        return f"{type(cause).__name__}: {first_line[:160]}"


def export_program(name: str, store: Store) -> None:
    """Exports as many of the program's samples as the exporter takes."""
    samples, dynamic = choose(name), name.endswith("@dynamic")
    result = attempt(samples, dynamic) if samples else "PyTorch runs none of the samples"
    dropped = []
    if isinstance(result, str) and len(samples) > 1:
        alone = [(sample, attempt([sample], dynamic)) for sample in samples]
        dropped = [f"{sample}: {outcome}" for sample, outcome in alone if isinstance(outcome, str)]
        good = [(sample, outcome) for sample, outcome in alone if not isinstance(outcome, str)]
        if dropped and len(good) > 1:
            result = attempt([sample for sample, _ in good], dynamic)
        if good and isinstance(result, str):
            dropped += [f"{sample}: together with the others, {result}" for sample, _ in good[1:]]
            result = good[0][1]
    if isinstance(result, str):
        store.save_record(name, Record(error=result))
        return
    record, program, arrays = result
    record.dropped = dropped
    store.save_program(name, program, arrays)
    store.save_record(name, record)
