"""Chooses the programs, and the OpInfo samples in each. The choice depends only on their names."""

import itertools
import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.testing._internal import common_methods_invocations as opinfos
from torch.testing._internal import common_utils
from torch.testing._internal.opinfo import core
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, OpInfo, UnaryUfuncInfo
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map, tree_map_only, tree_unflatten

from wick_tools.conformance.scope import in_scope

# PyTorch's tests reseed around each random call, which would make every draw the same.
opinfos.wrapper_set_seed = lambda op, *args, **kwargs: op(*args, **kwargs)
# Each listing of samples searches the stack for the running test, which takes minutes in all.
common_utils.extract_test_fn = core.extract_test_fn = lambda: None

OPINFOS = {op.full_name: op for op in opinfos.op_db if in_scope(op.full_name)}
DTYPE_GROUPS = {
    "floats": [torch.float16, torch.bfloat16, torch.float64],
    "integers": [torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool],
    "complex": [torch.complex64, torch.complex128],
}
# After each OpInfo's main program, the variants take turns in these proportions.
SHARES = {"floats": 4, "integers": 4, "channels_last": 2, "dynamic": 2, "complex": 1}
SAMPLES_PER_PROGRAM = {"main": 5, "floats": 3, "integers": 6, "complex": 2, "channels_last": 3, "dynamic": 2}
MAX_CANDIDATES = 400
MAX_ELEMENTS = 20_000
RANDOM_ELEMENTS = 2_000
CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


@dataclass(frozen=True)
class Sample:
    """One call of an operator. Its tensors become inputs of the program; the rest is fixed."""

    op: OpInfo
    dtype: torch.dtype
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def tensors(self) -> list[torch.Tensor]:
        return [leaf for leaf in tree_leaves((self.args, self.kwargs)) if torch.is_tensor(leaf)]

    def with_tensors(self, tensors: Sequence[torch.Tensor]) -> "Sample":
        given = iter(tensors)
        leaves, tree = tree_flatten((self.args, self.kwargs), is_leaf=lambda x: isinstance(x, torch.Size))
        args, kwargs = tree_unflatten([next(given) if torch.is_tensor(x) else x for x in leaves], tree)
        return replace(self, args=args, kwargs=kwargs)

    def call(self) -> list[Any]:
        return [leaf for leaf in tree_leaves(self.op.op(*self.args, **self.kwargs)) if leaf is not None]

    def copy(self) -> "Sample":
        return self.with_tensors([tensor.clone() for tensor in self.tensors])

    def is_random(self) -> bool:
        before = torch.get_rng_state()
        self.copy().call()
        return not torch.equal(before, torch.get_rng_state())

    def __str__(self) -> str:
        def show(value: Any) -> str:
            shown = tree_map_only(torch.Tensor, lambda t: f"{dtype_name(t.dtype)}{list(t.shape)}", value)
            return "a function" if callable(shown) else str(shown).replace("'", "")

        parts = [*map(show, self.args), *(f"{key}={show(value)}" for key, value in self.kwargs.items())]
        return f"({', '.join(parts)})"


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def dtypes_of(op: OpInfo, variant: str) -> list[torch.dtype]:
    supported = op.supported_dtypes("cpu")
    main = [d for d in (torch.float32, torch.int64, torch.complex64) if d in supported][:1]
    if variant in DTYPE_GROUPS:
        return [d for d in DTYPE_GROUPS[variant] if d in supported and d not in main]
    return main


def runs_eagerly(sample: Sample) -> bool:
    try:
        sample.copy().call()
    except Exception:  # A sample that PyTorch itself refuses has no answer to compare with.
        return False
    return True


def dense_samples(op: OpInfo, dtype: torch.dtype) -> Iterator[Sample]:
    for given in itertools.islice(op.sample_inputs("cpu", dtype), MAX_CANDIDATES):
        sample = Sample(op, dtype, (given.input, *given.args), dict(given.kwargs))
        tensors = sample.tensors
        if all(t.layout == torch.strided and t.numel() <= MAX_ELEMENTS for t in tensors):
            plain = [t.detach().resolve_conj().resolve_neg() for t in tensors]
            yield sample.with_tensors([t.clone(memory_format=torch.contiguous_format) for t in plain])


def in_channels_last(sample: Sample, first_only: bool) -> Sample | None:
    tensors = sample.tensors
    if isinstance(sample.op, UnaryUfuncInfo | BinaryUfuncInfo) and all(t.numel() for t in tensors):
        # Elementwise samples have no images among them, but any shape will do.
        tensors = [t.flatten().repeat(48)[:48].reshape(2, 3, 2, 4) if t.ndim else t for t in tensors]
    for i, tensor in enumerate(tensors[:1] if first_only else tensors):
        if tensor.ndim in CHANNELS_LAST:
            tensors[i] = tensor.contiguous(memory_format=CHANNELS_LAST[tensor.ndim])
    return None if all(t.is_contiguous() for t in tensors) else sample.with_tensors(tensors)


def candidates(op: OpInfo, dtype: torch.dtype, variant: str) -> Iterator[Sample]:
    for i, sample in enumerate(dense_samples(op, dtype)):
        if variant == "channels_last":
            if converted := in_channels_last(sample, first_only=i % 3 == 1):
                yield converted
        elif variant != "dynamic" or any(size > 1 for t in sample.tensors for size in t.shape):
            yield sample


def enlarged(sample: Sample) -> Sample:
    """A random sample stretched along its first dimension, so that one draw shows a distribution."""
    result = sample.copy().call()[0]
    factor = RANDOM_ELEMENTS // max(result.numel(), 1) + 1

    def is_size(value: Any) -> bool:
        return isinstance(value, tuple | list) and bool(value) and all(type(v) is int for v in value)

    def stretch(value: Any) -> Any:
        if torch.is_tensor(value) and value.ndim:
            return torch.cat([value] * factor)
        return (value[0] * factor, *value[1:]) if is_size(value) else value

    args, kwargs = tree_map(stretch, (sample.args, sample.kwargs), is_leaf=is_size)
    larger = replace(sample, args=args, kwargs=kwargs)
    return larger if runs_eagerly(larger) else sample


def choose(name: str) -> list[Sample]:
    """The samples of the program OPINFO@VARIANT."""
    opinfo, variant = name.split("@")
    op, shuffler = OPINFOS[opinfo], random.Random(name)
    dtypes = dtypes_of(op, variant)
    count = -(-SAMPLES_PER_PROGRAM[variant] // len(dtypes))
    chosen: list[Sample] = []
    for dtype in dtypes:
        torch.manual_seed(0)
        pool = list(candidates(op, dtype, variant))
        shuffler.shuffle(pool)
        # Empty and one-element samples are plentiful and show little, so they get the last place only.
        pool.sort(key=lambda sample: all(t.numel() <= 1 for t in sample.tensors[:1]))
        if 2 < count < len(pool):
            pool.insert(count - 1, pool.pop())
        chosen += itertools.islice(filter(runs_eagerly, pool), count)
    return [enlarged(sample) if sample.is_random() else sample for sample in chosen]


def plan() -> list[str]:
    """Every program, in an order such that any prefix after the main programs is an even spread."""

    def programs(variant: str) -> list[str]:
        return [
            f"{name}@{variant}"
            for name, op in OPINFOS.items()
            if any(next(candidates(op, dtype, variant), None) for dtype in dtypes_of(op, variant))
        ]

    def scrambled(variant: str) -> list[str]:
        return sorted(programs(variant), key=lambda name: zlib.crc32(name.encode()))

    turns = [(i / share, name) for v, share in SHARES.items() for i, name in enumerate(scrambled(v))]
    return programs("main") + [name for _, name in sorted(turns)]
